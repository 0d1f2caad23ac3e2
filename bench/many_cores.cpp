// Runs one job as on a machine with more cores, and prints JSON: many_cores JOB CORES MODE
//
// In the mode "model" a team's members run in turn on one thread, and the time is that of the
// critical path. That leaves out what real cores share: memory, the last cache and the clock rate.
// In the mode "threads" each member has a thread, which gives the true peak of memory, and the true
// time if the machine has that many cores.
#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <map>
#include <random>
#include <string>

#include "fitlet/fixed_svm.hpp"
#include "fitlet/linear_tuning.hpp"
#include "fitlet/ridge_search.hpp"
#include "fitlet/scaler.hpp"
#include "fitlet/svm_tuning.hpp"
#include "platform/thread.hpp"
#include "runtime/forced_team.hpp"

namespace {

using namespace fitlet;

using Seconds = std::chrono::duration<double>;

class InTurn final : public runtime::Scheduler {
 public:
  /// The time, had the members of each team so far run side by side.
  [[nodiscard]] double now() const {
    return Seconds(platform::time_on_core()).count() - overlapped_;
  }

  void run(std::size_t count, std::size_t members,
           const std::function<void(std::size_t, std::size_t)>& task) override {
    const double start = now();
    std::vector<double> busy(members);
    for (std::size_t index = 0; index < count; ++index) {
      const auto free = static_cast<std::size_t>(std::ranges::min_element(busy) - busy.begin());
      const std::size_t member = index < members ? index : free;
      const double before = now();
      task(index, member);
      busy[member] += now() - before;
    }
    const double barrier = round_trip + hand_over * static_cast<double>(members);
    overlapped_ += now() - start - std::ranges::max(busy) - barrier;
  }

 private:
  /// Seconds for a cache line to reach another core and come back, and for the owner to offer one
  /// worker its part.
  static constexpr double round_trip = 1e-6;
  static constexpr double hand_over = 1e-7;

  double overlapped_ = 0;
};

/// Each class is a few Gaussian clouds, which overlap those of the others.
struct Clouds {
  Clouds(std::size_t rows, std::size_t features, std::size_t classes) : x(rows, features) {
    std::mt19937_64 random(0);  // NOLINT(bugprone-random-generator-seed)
    std::uniform_real_distribution<double> uniform(-1, 1);
    Matrix centres(3 * classes, features);
    for (double& value : centres.values()) value = 2.5 * uniform(random) / std::sqrt(features);
    for (std::size_t i = 0; i < rows; ++i) {
      const std::size_t cloud = random() % centres.rows();
      y.push_back(static_cast<double>(cloud % classes));
      for (std::size_t j = 0; j < features; ++j) {
        x(i, j) = centres(cloud, j) + uniform(random) + uniform(random);
      }
    }
  }

  [[nodiscard]] MatrixView targets() const { return {y.data(), y.size(), 1}; }
  [[nodiscard]] std::vector<Fold> folds() const { return make_folds(y, {}); }

  Matrix x;
  std::vector<double> y;
};

struct Job {
  std::size_t rows;
  std::size_t features;
  std::size_t classes;
  void (*work)(const Clouds&);
};

void fit_ridge(const Clouds& c) { OnlineRidge(c.x.columns(), 1).fit(c.x, c.targets()); }
void search_alpha(const Clouds& c) { std::ignore = choose_alpha(c.x, c.targets()); }
void fit_svc(const Clouds& c) { std::ignore = fit_svm(c.x, c.y, {}); }
void search_svc(const Clouds& c) { std::ignore = tune_svm(c.x, c.y, {}, c.folds()); }
void fit_linear_svc(const Clouds& c) { std::ignore = fit_linear(c.x, c.y); }
void search_linear(const Clouds& c) { std::ignore = tune_linear(c.x, c.y, {}, c.folds()); }
void fit_fixed(const Clouds& c) {
  SampleMatrix x = c.x;
  Scaler::fit(x, Scaling::minmax).apply(x);
  std::ignore = fit_fixed_svm(x, c.y);
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  const std::map<std::string, Job> jobs = {
      {"ridge, 1000000 x 50", {1'000'000, 50, 2, fit_ridge}},
      {"ridge, 60000 x 784", {60'000, 784, 2, fit_ridge}},
      {"ridge, 20000 x 2048", {20'000, 2048, 2, fit_ridge}},
      {"alpha search, 60000 x 784", {60'000, 784, 2, search_alpha}},
      {"SVC, 60000 x 20", {60'000, 20, 2, fit_svc}},
      {"SVC, 20000 x 300", {20'000, 300, 2, fit_svc}},
      {"SVC, 30000 x 100, 10 classes", {30'000, 100, 10, fit_svc}},
      {"SVC search, 2500 x 20", {2500, 20, 2, search_svc}},
      {"linear SVC, 1000000 x 50", {1'000'000, 50, 2, fit_linear_svc}},
      {"linear SVC, 100000 x 100, 20 classes", {100'000, 100, 20, fit_linear_svc}},
      {"linear search, 300000 x 50", {300'000, 50, 2, search_linear}},
      {"fixed-point SVC, 3000 x 16, 12 classes", {3000, 16, 12, fit_fixed}}};
  if (argc != 4) {
    for (const auto& [name, job] : jobs) fmt::print("{}\n", name);
    return 0;
  }
  const Job& job = jobs.at(argv[1]);
  const Clouds clouds(job.rows, job.features, job.classes);
  InTurn in_turn;
  const bool model = argv[3] == std::string("model");
  const runtime::ForcedTeam forced(
      {.cores = std::stoul(argv[2]), .scheduler = model ? &in_turn : nullptr});
  const auto now = [&] {
    return model ? in_turn.now()
                 : Seconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  };
  const double start = now();
  job.work(clouds);
  const double seconds = now() - start;
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  fmt::print("{{\"seconds\": {}, \"peak_bytes\": {}}}\n", seconds, usage.ru_maxrss * 1024);
}
