// Trains the core, through its driver, on each problem in images/. It writes result.hex, and exits
// with 1 unless every bit is that of images/expected.hex.
//
//   +stress=SEED       hesitate on every channel, reset mid-run, and try what the core must refuse
//   +waveform=CYCLES   write the start of training to waveform.vcd

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <vector>

#include "board.hpp"

namespace {

using Words = std::vector<std::uint32_t>;

void require(bool holds, const char* claim) {
  if (!holds) throw std::runtime_error(std::string("expected that ") + claim);
}

/// Reads a file as $readmemh does.
Words read_image(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot open " + path);
  Words words;
  for (std::string word; file >> word;) {
    if (word == "//") {
      std::getline(file, word);
    } else {
      words.push_back(static_cast<std::uint32_t>(std::stoul(word, nullptr, 16)));
    }
  }
  return words;
}

struct Problem {
  fitlet_svm_set set;
  fitlet_svm_settings settings;
};

bool load(Board& board, const fitlet_svm_set& set, std::uint32_t base = MemoryModel::base) {
  const fitlet_svm_layout layout = fitlet_svm_layout_of(&board.bus);
  if (layout.external != 0) {
    board.memory.bytes.resize(set.rows * fitlet_svm_row_bytes(&layout, set.features));
    if (fitlet_svm_pack(&layout, &set, board.memory.bytes.data()) == 0) return false;
  }
  return fitlet_svm_load(&board.bus, &set, base) != 0;
}

/// Waits for training to end, and returns STATUS. Gives up on a core that hangs, or that goes on
/// past `iterations`.
std::uint32_t finish(Board& board, const fitlet_svm_set& set, std::uint32_t iterations) {
  const std::uint64_t patience = 16 * std::uint64_t{set.rows} * (set.features + 2) + 10000;
  for (std::uint32_t before = UINT32_MAX; board.busy();) {
    const std::uint64_t reloads = board.reload_cycles;
    for (std::uint64_t cycle = 0; board.busy() && cycle < patience; ++cycle) board.tick();
    const std::uint32_t now = board.read(FITLET_SVM_ITERATIONS);
    require(!board.busy() || now != before || board.reload_cycles > reloads, "the core moves on");
    require(now <= iterations, "the core takes no more iterations than the host");
    before = now;
  }
  return fitlet_svm_wait(&board.bus);
}

void try_bad_sets(Board& board, const fitlet_svm_set& set) {
  const std::uint32_t most_rows = board.read(FITLET_SVM_MAX_ROWS);
  const std::uint32_t most_features = board.read(FITLET_SVM_BUILD) >> 12;
  for (const fitlet_svm_set sizes : {fitlet_svm_set{0, 1},
                                     {2, 0},
                                     {most_rows + 1, 1},
                                     {2, most_features + 1},
                                     {1U << 30 | 2, 1}}) {
    require(fitlet_svm_load(&board.bus, &sizes, 0) == 0 &&
                board.read(FITLET_SVM_STATUS) == FITLET_SVM_BAD_CONFIGURATION,
            "sizes beyond the core are refused");
  }
  const std::uint32_t one_class[] = {1, 0, 1, 1};
  const std::uint32_t bad_label[] = {0, 0, 3, 1};
  const std::uint32_t wide_input[] = {0, 0, 1, UINT32_MAX};
  const fitlet_svm_layout layout = fitlet_svm_layout_of(&board.bus);
  require(!load(board, {2, 1, one_class}) && !load(board, {2, 1, bad_label}),
          "bad labels are refused");
  require(layout.input_bits == 32 || !load(board, {2, 1, wide_input}),
          "an input beyond the format is refused");
  require(load(board, set), "a good set loads after bad ones");
  require(fitlet_svm_read(&board.bus, nullptr, nullptr) == 0, "there is no result before training");
}

void try_bad_settings(Board& board, const Problem& problem) {
  const auto refused = [&](const fitlet_svm_settings& settings) {
    fitlet_svm_train(&board.bus, &settings);
    return board.read(FITLET_SVM_STATUS) == (FITLET_SVM_LOADED | FITLET_SVM_BAD_CONFIGURATION);
  };
  require(refused({0, 0, 1, 1}) && refused({UINT32_MAX, 0, 1, 1}) && refused({1, 16, 1, 1}) &&
              refused({1, -17, 1, 1}) && refused({1, 0, 0, 1}) && refused({1, 0, UINT32_MAX, 1}),
          "settings beyond the format are refused");
  if (fitlet_svm_layout_of(&board.bus).external == 0) return;

  board.write(FITLET_SVM_BASE, MemoryModel::base + 4);
  require(refused(problem.settings), "a misaligned base is refused");
  board.write(FITLET_SVM_BASE, MemoryModel::base);
  board.memory.broken = true;
  const fitlet_svm_settings one_iteration{1, 0, 1, 1};
  fitlet_svm_train(&board.bus, &one_iteration);
  require((finish(board, problem.set, 1) & FITLET_SVM_BUS_ERROR) != 0, "a bus error is reported");
  board.memory.broken = false;
}

void try_unusual_writes(Board& board) {
  board.write_twice(FITLET_SVM_LIMIT, 5, 6);
  require(!board.write_refused && board.read(FITLET_SVM_LIMIT) == 6, "writes may follow at once");
  board.write(FITLET_SVM_LIMIT, 7, 3);
  require(board.write_refused && board.read(FITLET_SVM_LIMIT) == 6, "a partial write is refused");
  board.write(FITLET_SVM_LIMIT, 7, 0);
  require(!board.write_refused && board.read(FITLET_SVM_LIMIT) == 6,
          "a write without strobes does nothing, and is no error");
  board.write(FITLET_SVM_STATUS, 0);
  require(board.write_refused, "a register that is read only refuses a write");
  board.write(FITLET_SVM_COMMAND, 4 | FITLET_SVM_LOAD);
  require(!board.busy() && (board.read(FITLET_SVM_STATUS) & FITLET_SVM_BAD_CONFIGURATION) != 0,
          "an unknown command is refused");
}

/// Calls the driver without waiting in between.
void try_haste(Board& board, const Problem& problem) {
  fitlet_svm_settings settings = problem.settings;
  settings.limit = 1;
  fitlet_svm_train(&board.bus, &settings);
  require(load(board, problem.set), "a set loads while the core trains");
  fitlet_svm_train(&board.bus, &settings);
  settings.limit = 2;
  fitlet_svm_train(&board.bus, &settings);
  Words alpha(problem.set.rows);
  std::vector<std::int32_t> f(problem.set.rows);
  require(
      fitlet_svm_read(&board.bus, alpha.data(), f.data()) != 0 && board.read(FITLET_SVM_LIMIT) == 2,
      "the driver waits for a busy core");
}

void reset_mid_run(Board& board, const Problem& problem, std::minstd_rand& random) {
  require(load(board, problem.set), "the set loads");
  fitlet_svm_train(&board.bus, &problem.settings);
  for (auto cycles = random() % (40 * problem.set.rows + 400); cycles > 0; --cycles) board.tick();
  const bool was_busy = board.busy();
  board.write(FITLET_SVM_C, 1);
  require(!was_busy || !board.busy() || board.write_refused, "a busy core refuses writes");
  board.reset();
  require(board.read(FITLET_SVM_STATUS) == 0, "a reset clears the status");
}

struct Totals {
  std::uint64_t cycles = 0;
  std::uint64_t reload_cycles = 0;
  std::uint64_t beats = 0;
};

/// Appends STATUS, the iterations, the bias, and alpha and F of each row.
void train(Board& board, const Problem& problem, std::uint32_t iterations, Totals& totals,
           Words& result) {
  board.busy_cycles = board.reload_cycles = board.memory.beats = board.packets = 0;
  fitlet_svm_train(&board.bus, &problem.settings);
  result.push_back(finish(board, problem.set, iterations));
  totals.cycles += board.busy_cycles;
  totals.reload_cycles += board.reload_cycles;
  totals.beats += board.memory.beats;
  result.push_back(board.read(FITLET_SVM_ITERATIONS));
  result.push_back(board.read(FITLET_SVM_BIAS));
  Words alpha(problem.set.rows);
  std::vector<std::int32_t> f(problem.set.rows);
  require(fitlet_svm_read(&board.bus, alpha.data(), f.data()) != 0 && board.ended_stream() &&
              board.packets == 1,
          "the result can be read, and only its last word has TLAST");
  for (std::uint32_t row = 0; row < problem.set.rows; ++row) {
    result.insert(result.end(), {alpha[row], static_cast<std::uint32_t>(f[row])});
  }
}

int run(unsigned seed, std::uint64_t waveform_cycles) {
  const Words settings = read_image("images/settings.hex");
  const Words rows = read_image("images/rows.hex");
  const Words expected = read_image("images/expected.hex");
  Board board(seed);
  std::minstd_rand random(seed);
  Totals totals;
  Words result;
  for (std::size_t at = 0, first = 0; at + 6 <= settings.size(); at += 6) {
    const std::uint32_t* const given = &settings[at];
    const Problem problem{{given[0], given[1], rows.data() + first},
                          {given[2], static_cast<std::int32_t>(given[3]), given[4], given[5]}};
    first += std::size_t{given[0]} * (given[1] + 1);
    require(first <= rows.size(), "rows.hex has the rows that settings.hex counts");
    if (seed != 0) {
      try_bad_sets(board, problem.set);
      try_bad_settings(board, problem);
      try_unusual_writes(board);
      try_haste(board, problem);
      for (int round = 0; round < 3; ++round) reset_mid_run(board, problem, random);
    }
    require(load(board, problem.set), "the set loads");
    if (at == 0 && waveform_cycles > 0) board.record("waveform.vcd", waveform_cycles);
    train(board, problem, expected.at(result.size() + 1), totals, result);
  }

  std::ofstream file("result.hex");
  for (const std::uint32_t word : result) file << std::hex << word << '\n';
  require(file.flush().good(), "result.hex can be written");
  std::printf("training_cycles %llu\nreload_cycles %llu\nbeats %llu\n%s\n",
              static_cast<unsigned long long>(totals.cycles),
              static_cast<unsigned long long>(totals.reload_cycles),
              static_cast<unsigned long long>(totals.beats),
              result == expected ? "PASS" : "FAIL: result.hex differs from images/expected.hex");
  return result == expected ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  const auto option = [&](const std::string& name) {
    for (int index = 1; index < argc; ++index) {
      if (std::string(argv[index]).rfind(name, 0) != 0) continue;
      return std::strtoull(argv[index] + name.size(), nullptr, 10);
    }
    return 0ULL;
  };
  try {
    return run(static_cast<unsigned>(option("+stress=")), option("+waveform="));
  } catch (const std::exception& error) {
    std::printf("FAIL: %s\n", error.what());
    return 2;
  }
}
