#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <mutex>
#include <numeric>

#include "data/text.hpp"
#include "data_arguments.hpp"
#include "data_summary.hpp"
#include "linalg/dense.hpp"
#include "noc.hpp"
#include "runtime/threads.hpp"

namespace fitlet::cli {
namespace {

constexpr std::array<std::string_view, 4> size_units = {"B", "KB", "MB", "GB"};

struct ChipArguments {
  noc::ChipOptions chip;
  std::vector<noc::Algorithm> algorithms = {noc::Algorithm::paper};
  std::vector<noc::Mesh> meshes = {chip.network.mesh};
  std::vector<std::int64_t> l2_sizes = {chip.l2};
  int rows = 100;
  double alpha = 1.0;
  DataArguments data;
  ReportArguments report;
};

struct Experiment {
  noc::ChipOptions chip;
  noc::Algorithm algorithm;
  noc::RidgeResult result{};
};

struct Problem {
  Matrix x;
  Matrix y;
};

/// Bytes, or a number of KB, MB or GB, which are powers of 1024.
std::int64_t parse_size(const std::string& text) {
  const std::string lower = data::lowered(text);
  const std::size_t split = std::min(lower.find_first_of("bkmg"), lower.size());
  const double count = data::to_number(data::trimmed(lower.substr(0, split)));
  const std::string unit = lower.substr(split);
  const std::size_t power = unit.empty() ? 0 : std::string_view("bkmg").find(unit[0]);
  const bool is_unit =
      unit.size() <= 1 || (power > 0 && (unit.substr(1) == "b" || unit.substr(1) == "ib"));
  const double bytes = std::ldexp(count, static_cast<int>(10 * power));
  if (!is_unit || !(bytes >= 1 && bytes < 1e18) || bytes != std::floor(bytes)) {
    throw UsageError("must be a size such as 512KB or 16MB, got " + data::quote(text));
  }
  return static_cast<std::int64_t>(bytes);
}

std::string size_text(std::int64_t bytes) {
  std::size_t power = 0;
  for (; power + 1 < size_units.size() && bytes % 1024 == 0; ++power) bytes /= 1024;
  return fmt::format("{}{}", bytes, size_units[power]);
}

noc::Algorithm parse_algorithm(const std::string& text) {
  const auto* const found = std::ranges::find(noc::algorithm_names, data::lowered(text));
  if (found == noc::algorithm_names.end()) {
    throw UsageError("must be paper or fitlet, got " + data::quote(text));
  }
  return static_cast<noc::Algorithm>(found - noc::algorithm_names.begin());
}

std::vector<Experiment> plan_experiments(const ChipArguments& arguments) {
  std::vector<Experiment> experiments;
  noc::ChipOptions chip = arguments.chip;
  for (const noc::Algorithm algorithm : arguments.algorithms) {
    for (const noc::Mesh& mesh : arguments.meshes) {
      for (const std::int64_t l2 : arguments.l2_sizes) {
        chip.network.mesh = mesh;
        chip.l2 = l2;
        check_usage([&] { validate(chip); });
        experiments.push_back({chip, algorithm});
      }
    }
  }
  return experiments;
}

/// As in the paper, each class or label is an output with targets +1 and -1.
void write_targets(Task task, std::span<const double> read, std::span<double> targets) {
  for (std::size_t k = 0; k < targets.size(); ++k) {
    targets[k] = task == Task::regress    ? read[k]
                 : task == Task::classify ? (read[0] == static_cast<double>(k) ? 1.0 : -1.0)
                                          : 2 * read[k] - 1;
  }
}

/// Keeps the first rows. The whole file is read, since any row may bring a class or a category.
Problem read_problem(const ChipArguments& arguments, const std::vector<Experiment>& experiments) {
  const auto wanted = static_cast<std::size_t>(arguments.rows);
  const auto outputs_of = [](const Schema& schema) {
    return schema.task == Task::classify ? schema.labels.size() : schema.outputs;
  };
  const auto require_room = [&](std::size_t rows, std::size_t features, std::size_t outputs) {
    for (const Experiment& experiment : experiments) {
      noc::require_room(experiment.chip, experiment.algorithm, rows, features, outputs);
    }
  };
  Problem read;
  const auto start = [&](const Schema& schema) {
    read = {Matrix(0, schema.features), Matrix(0, schema.outputs)};
    return rows_per_block(schema);
  };
  const auto take = [&](Rows& block) {
    const std::size_t kept = read.x.rows();
    const std::size_t count = std::min(block.size(), wanted - kept);
    if (count == 0) return;
    require_room(kept + count, read.x.columns(), read.y.columns());
    if (const auto* const sparse = std::get_if<SparseMatrix>(&block.x)) {
      block.x = linalg::dense_rows(*sparse, 0, count);
    }
    const auto append = [&](const Matrix& from, Matrix& to) {
      to.resize_rows(kept + count);
      std::copy_n(from.values().data(), count * from.columns(), to.row(kept).data());
    };
    append(std::get<Matrix>(block.x), read.x);
    append(block.y, read.y);
  };
  const Dataset data =
      scan_training_data(arguments.data.path, arguments.data.options, {start, take});
  say_data(arguments.report.status, arguments.data.path, data.summary);
  say_schema(arguments.report.status, data.schema);

  require_room(read.x.rows(), read.x.columns(), outputs_of(data.schema));
  Matrix y(read.y.rows(), outputs_of(data.schema));
  for (std::size_t row = 0; row < y.rows(); ++row) {
    write_targets(data.schema.task, read.y.row(row), y.row(row));
  }
  return {std::move(read.x), std::move(y)};
}

void simulate(const ChipArguments& arguments, const Problem& problem,
              std::vector<Experiment>& experiments) {
  std::vector<double> shares(experiments.size());
  std::mutex bar;
  const std::size_t threads = runtime::available_threads(arguments.data.options.n_jobs);
  runtime::parallel_for(experiments.size(), threads, [&](std::size_t index, std::size_t) {
    const auto show = [&](double share) {
      const std::scoped_lock lock(bar);
      shares[index] = share / static_cast<double>(shares.size());
      arguments.report.status.progress("simulating", std::reduce(shares.begin(), shares.end()));
    };
    Experiment& experiment = experiments[index];
    experiment.result = simulate_ridge(experiment.chip, experiment.algorithm, problem.x, problem.y,
                                       arguments.alpha, show);
    show(1.0);
  });
}

NocRun describe(const Experiment& experiment, const Problem& problem) {
  const noc::ChipResult& chip = experiment.result.chip;
  const auto per_row = [&](double cycles) -> std::int64_t {
    return std::llround(cycles / static_cast<double>(problem.x.rows()));
  };
  const auto ratio = [](std::int64_t part, std::int64_t whole) {
    return static_cast<double>(part) / static_cast<double>(whole);
  };
  const auto algorithm = static_cast<std::size_t>(experiment.algorithm);
  Facts facts = {{"algorithm", std::string(noc::algorithm_names[algorithm])},
                 {"threads", std::int64_t{chip.threads}},
                 {"l2", size_text(experiment.chip.l2)},
                 {"l2_bytes", experiment.chip.l2},
                 {"rows", static_cast<std::int64_t>(problem.x.rows())},
                 {"features", static_cast<std::int64_t>(problem.x.columns())},
                 {"outputs", static_cast<std::int64_t>(problem.y.columns())},
                 {"cycles", chip.cycles},
                 {"cycles_per_row", per_row(static_cast<double>(chip.cycles))},
                 {"compute_per_row", per_row(chip.compute_cycles)},
                 {"memory_stall_per_row", per_row(chip.memory_stall_cycles)},
                 {"barrier_per_row", per_row(chip.barrier_cycles)},
                 {"accesses", chip.accesses},
                 {"l1_miss_rate", ratio(chip.l1_misses, chip.accesses)},
                 {"l2_miss_rate", ratio(chip.l2_misses, chip.l1_misses)},
                 {"global_miss_rate", ratio(chip.l2_misses, chip.accesses)},
                 {"packets", chip.packets},
                 {"packet_latency", chip.packet_latency},
                 {"network_latency", chip.network_latency},
                 {"matches_host", experiment.result.matches_host()},
                 {"matches_plain_memory", experiment.result.matches_plain_memory},
                 {"host_difference", experiment.result.host_difference}};
  return {experiment.chip.network, std::move(facts), chip.links};
}

void check_weights(const noc::RidgeResult& result) {
  if (!result.matches_plain_memory) {
    throw std::logic_error("the simulated chip learned other weights than plain memory does");
  }
  if (result.matches_host()) return;
  warn(fmt::format(
      "rounding left the weights {:.1e} from the host's; the cycle counts still hold\n"
      "  hint: scale the features or raise --alpha; --algorithm fitlet rounds less than paper",
      result.host_difference));
}

void run(const ChipArguments& arguments) {
  std::vector<Experiment> experiments = plan_experiments(arguments);
  const Problem problem = read_problem(arguments, experiments);
  arguments.report.status.say("simulating " + data::counted(problem.x.rows(), "row") +
                              ", without an intercept");
  simulate(arguments, problem, experiments);

  std::vector<NocRun> runs;
  bool all_match = true;
  const noc::ChipResult& first = experiments[0].result.chip;
  for (const Experiment& experiment : experiments) {
    Facts& facts = runs.emplace_back(describe(experiment, problem)).facts;
    all_match = all_match && experiment.result.matches_host();
    if (experiments.size() == 1) break;
    const noc::ChipResult& chip = experiment.result.chip;
    facts.emplace_back("speedup",
                       static_cast<double>(first.cycles) / static_cast<double>(chip.cycles));
    facts.emplace_back("normalised_latency", 100 * chip.network_latency / first.network_latency);
  }
  constexpr std::array<std::string_view, 13> columns = {"algorithm",
                                                        "mesh",
                                                        "l2",
                                                        "cycles_per_row",
                                                        "compute_per_row",
                                                        "memory_stall_per_row",
                                                        "barrier_per_row",
                                                        "speedup",
                                                        "l1_miss_rate",
                                                        "l2_miss_rate",
                                                        "global_miss_rate",
                                                        "network_latency",
                                                        "normalised_latency"};
  print_runs(arguments.report, runs, columns,
             {{"matches_host", all_match}, {"seconds", arguments.report.status.seconds()}});
  for (const Experiment& experiment : experiments) check_weights(experiment.result);
}

template <class Value>
Option declare_list(Command& command, const std::string& name, const std::string& value_name,
                    const std::string& help, std::vector<Value>& values,
                    Value (*parse)(const std::string&)) {
  return command.option(name, value_name, help, [&values, parse](const std::string& text) {
    values.clear();
    for (const std::string& part : split_at_commas(text)) values.push_back(parse(part));
  });
}

void declare_size(Command& command, const std::string& name, const std::string& help,
                  std::int64_t& bytes) {
  command
      .option(name, "SIZE", help, [&bytes](const std::string& text) { bytes = parse_size(text); })
      .shown_as(size_text(bytes));
}

void declare_chip(Command& command, noc::ChipOptions& chip) {
  command.group("Cores");
  command.integer("--threads", "Cores that work (default: all)", chip.threads, 1);
  declare_count(command, "--issue-width", "Arithmetic instructions a cycle", chip.issue_width);
  declare_count(command, "--outstanding", "Misses that a core has under way", chip.outstanding);
  command.flag("--no-prefetch", "Ignore the prefetch instructions of --algorithm fitlet",
               [&chip] { chip.prefetch = false; });
  command.group("Memory");
  declare_size(command, "--line", "A cache line", chip.line);
  declare_size(command, "--l1", "A core's data cache", chip.l1);
  declare_count(command, "--l1-ways", "Lines in a set", chip.l1_ways);
  declare_count(command, "--l1-latency", "Cycles of a load or store", chip.l1_latency);
  declare_count(command, "--l2-ways", "Lines in a set", chip.l2_ways);
  declare_count(command, "--l2-latency", "Cycles in a bank", chip.l2_latency);
  declare_size(command, "--dram", "Main memory", chip.dram);
  declare_count(command, "--dram-latency", "Cycles in DRAM", chip.dram_latency);
  declare_count(command, "--memory-controllers", "Corners with DRAM", chip.memory_controllers);
  command.group("Network");
  declare_count(command, "--flit-bits", "The width of a link", chip.flit_bits);
  declare_routers(command, chip.network);
}

}  // namespace

void declare_noc_ridge(Command& command) {
  const auto arguments = std::make_shared<ChipArguments>();
  command.group("Experiment; lists run every combination");
  declare_list(command, "--algorithm", "A,B", "paper or fitlet", arguments->algorithms,
               parse_algorithm)
      .shown_as("paper");
  declare_list(command, "--mesh", "WxH,...", "Up to 16x16", arguments->meshes, parse_mesh)
      .shown_as("4x4");
  declare_list(command, "--l2", "SIZE,...", "All banks together", arguments->l2_sizes, parse_size)
      .shown_as(size_text(arguments->chip.l2));
  command.integer("--rows", "Rows to learn, from the top", arguments->rows, 1).shown_as("100");
  command.number("--alpha", "Penalty on the weights", arguments->alpha, positive);
  declare_chip(command, arguments->chip);
  arguments->data.declare(command, arguments->report.status, true);
  arguments->report.declare(command);
  command.examples(
      "  fitlet noc ridge train-images-idx3-ubyte.gz --l2 2MB,4MB,8MB,16MB\n"
      "  fitlet noc ridge data.csv --rows 20 --mesh 1x1,2x2,4x4,8x8 --algorithm paper,fitlet");
  command.on_run([arguments] { run(*arguments); });
}

}  // namespace fitlet::cli
