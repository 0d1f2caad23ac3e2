#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "fitlet/data.hpp"
#include "fitlet/evaluate.hpp"
#include "fitlet/fixed_svm.hpp"
#include "fitlet/model.hpp"
#include "fitlet/train.hpp"

namespace fitlet {

enum class FpgaDevice : std::uint8_t {
  xc4vlx25,
  xc7a35t,
  xc7a100t,
  xc7z020,
  hx8k,
  lfe5u25f,
  lfe5u85f
};

/// Indexed by the enumerators' values.
inline constexpr std::array<std::string_view, 7> fpga_device_names = {
    "xc4vlx25", "xc7a35t", "xc7a100t", "xc7z020", "hx8k", "lfe5u25f", "lfe5u85f"};

/// How to build the core in rtl/. Its number format is that of the fit.
struct FpgaOptions {
  FpgaDevice device = FpgaDevice::xc4vlx25;
  /// Features a cycle. 0 is 6, or for external memory as many as fill a 128-bit port, up to 32.
  std::size_t lanes = 0;
  /// The core holds the data, and at least this much. A word has `lanes` features of a row.
  std::size_t max_rows = 0;
  std::size_t max_features = 0;
  std::size_t max_words = 0;
  /// Read the rows through an AXI4 port.
  bool external = false;
  int clock_mhz = 50;

  /// Build prediction in. The core then holds all rows, since each may be a support vector, and
  /// the data's classes or `max_classes`, whichever are more.
  bool predict = false;
  std::size_t max_classes = 0;

  /// Let the optimiser and the kernel share a region. The defaults give the paper's 274 us a load.
  bool reconfigure = false;
  int bitstream_bytes = 109600;
  int port_bytes = 4;
  int port_mhz = 100;
};

struct FpgaRunOptions {
  /// Where to keep the design and its build, so that the next run need not compile. If empty, a
  /// temporary folder is used.
  std::filesystem::path build_dir{};
  /// If not empty, where to write the first `waveform_cycles` of training as VCD.
  std::filesystem::path waveform{};
  std::uint64_t waveform_cycles = 20000;
  /// If not 0, seeds back-pressure on every channel, aborts, resets and bad input.
  std::uint32_t stress = 0;
};

struct FpgaRun {
  /// From the numbers that the simulated core gave.
  FixedPointSvm model;
  /// Whether every alpha, F, bias, iteration count and status is the host's.
  bool matches_host;
  /// Of training alone, without loading.
  std::uint64_t cycles;
  /// The counts and the verdicts here, and what follows from them.
  Facts facts;

  /// The labels that the core voted for, if it predicts.
  std::vector<double> predicted{};
  /// Whether every decision and vote is the host's.
  bool predictions_match_host = true;
  /// For all rows, with their way in and out, but without loading the model.
  std::uint64_t predict_cycles = 0;
  /// The scores on a test file, which are the core's if its predictions match the host's.
  std::optional<Evaluation> evaluation{};
};

/// The SVM core, sized for one training set. Several classes are trained a pair at a time.
///
/// Methods throw InvalidInput, FileError, and std::runtime_error for a tool that is missing or
/// fails. All but synthesise() first train on the host.
class FpgaDesign {
 public:
  FpgaDesign(const Samples& x, std::span<const double> y, const FixedSvmOptions& fit,
             const FpgaOptions& options = {});
  /// From a file's rows, which it scales. They must have classes, which `class_weight` and
  /// `pos_label` name as the file spells them.
  FpgaDesign(Dataset data, Scaling scaling, const FixedSvmOptions& fit,
             const FpgaOptions& options = {}, const NamedWeights& class_weight = {},
             const std::string& pos_label = {});

  /// Memory, area, cycles and time by formula, beside the paper's equations 15 to 18.
  [[nodiscard]] Facts plan() const;

  /// Writes the RTL, the files for a vendor's tools, the driver, a test bench and the data's images
  /// into a folder that is new, empty, or from an earlier call.
  Facts generate(const std::filesystem::path& folder) const;

  /// Trains on the RTL, in Verilator. A core that predicts then does so for the training rows.
  [[nodiscard]] FpgaRun run(const FpgaRunOptions& options = {}) const;
  /// The same, but it predicts and scores the rows of `test`. It needs FpgaOptions::predict.
  [[nodiscard]] FpgaRun run_and_test(const DataInput& test, const DataOptions& reading = {},
                                     const FpgaRunOptions& options = {}) const;

  /// A run's model with the design's columns and scaler, ready to save. Throws std::runtime_error
  /// unless the run matches the host.
  [[nodiscard]] Model model_of(const FpgaRun& run) const;

  /// The area from Yosys, and for iCE40 and ECP5 the clock rate from nextpnr. `folder` is as
  /// build_dir.
  [[nodiscard]] Facts synthesise(const std::filesystem::path& folder = {}) const;

 private:
  struct Parts;
  [[nodiscard]] Model with_columns(const FixedPointSvm& fitted) const;

  std::shared_ptr<const Parts> parts_;
  Schema schema_;
  Scaler scaler_;
  std::string positive_label_;
};

}  // namespace fitlet
