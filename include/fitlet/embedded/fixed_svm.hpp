#pragma once

#include "fixed_settings.hpp"
#include "row_kernel.hpp"
#include "saved_state.hpp"
#include "smo.hpp"

/// Such a function is never inlined, but all that it calls is.
#if FITLET_PACKED
#define FITLET_WHOLE __attribute__((noinline, flatten))
#else
#define FITLET_WHOLE
#endif

namespace fitlet {
namespace embedded {

/// The length of a saved SVM with this many support vectors.
constexpr size_t saved_svm_bytes(size_t vectors, size_t features, size_t classes,
                                 size_t input_bytes) {
  return saved_frame_bytes + 40 + sizeof(int32_t) * (classes + class_pairs(classes)) +
         vectors * (1 + sizeof(int32_t) * (classes - 1) + input_bytes * features);
}

/// The fields of a saved SVM before its tables, which take the 40 bytes above.
struct SavedSvmHeader {
  uint32_t features;
  uint16_t classes;
  uint8_t input_bytes;
  bool inputs_have_sign;
  uint32_t vectors;
  FixedSvmSettings settings;
  uint64_t iterations;
  Status status;
  bool overflowed;

  /// For a StateWriter or a StateReader.
  template <class Stream>
  void transfer(Stream& stream) {
    stream.integer(features);
    stream.integer(classes);
    stream.integer(input_bytes);
    transfer_as<uint8_t>(inputs_have_sign, stream);
    stream.integer(vectors);
    transfer_as<int8_t>(settings.format.int_bits, stream);
    transfer_as<int8_t>(settings.format.frac_bits, stream);
    transfer_as<int8_t>(settings.format.guard_bits, stream);
    transfer_as<int8_t>(settings.format.input_frac_bits, stream);
    transfer_as<int8_t>(settings.format.input_int_bits, stream);
    transfer_as<int8_t>(settings.gamma_log2, stream);
    transfer_as<int32_t>(settings.c, stream);
    stream.integer(settings.tolerance);
    stream.integer(settings.iteration_limit);
    stream.integer(iterations);
    transfer_as<uint8_t>(status, stream);
    transfer_as<uint8_t>(overflowed, stream);
  }

 private:
  template <class Stored, class Field, class Stream>
  static void transfer_as(Field& field, Stream& stream) {
    auto stored = static_cast<Stored>(field);
    stream.integer(stored);
    field = static_cast<Field>(stored);  // NOLINT(bugprone-signed-char-misuse): it is a number.
  }
};

/// Trains and applies the paper's SVM in integer arithmetic, one class against one. The host and
/// the FPGA core give the same bits.
///
/// `Input` is any integer type that holds the format's inputs, such as uint8_t for 7 fraction
/// bits. The rows, the labels and the memory stay the caller's, and must outlast the model; the
/// first two may lie in flash, except on an AVR. The kernel is much quicker if `TableSize` is at
/// least 2^(input_frac_bits - gamma_log2); each entry takes 4 bytes of the object.
template <class Input, size_t TableSize = usual_kernel_table<Input>()>
class FixedSvm {
 public:
  /// `x` has a row of `features` inputs for each label, and labels lie in [0, classes). To weight
  /// the classes, give each a C from settings.weighted_c(); these must outlast the model too.
  /// Returns running, or a refusal.
  Status start(const FixedSvmSettings& settings, Span<const Input> x, size_t features,
               Span<const uint8_t> labels, size_t classes, Span<int32_t> memory,
               Span<const int32_t> class_c = Span<const int32_t>()) {
    const Status verdict = check_options(settings, classes, class_c);
    if (verdict != Status::ok) return verdict;
    if (features == 0 || x.size() != features * labels.size() ||
        memory.size() < fixed_svm_words(labels.size(), classes)) {
      return Status::bad_size;
    }
    if (!holds(settings.format, x)) return Status::bad_input;
    if (!has_every_class(labels, classes)) return Status::bad_labels;
    for (size_t at = 0; at < fixed_svm_words(labels.size(), classes); ++at) memory[at] = 0;
    set_options(settings, features, classes, class_c);
    set_rows(x.data(), labels, memory.data());
    begin_training();
    start_pair();
    return status_;
  }

  /// Takes up to `iterations` more. Returns running until every pair of classes is done, and then
  /// ok, or how the first pair that did not converge ended.
  Status train(uint32_t iterations = UINT32_MAX) {
    if (classes_ == 0) return Status::bad_size;
    while (status_ == Status::running && solve_pair(iterations)) {
      if (next_pair()) start_pair();
    }
    return status_;
  }

  /// Returns the class of a row of `features` integers, once training has ended. It writes the
  /// class_pairs() `decisions`, which have the fraction bits of F and are positive for the lower
  /// class. Inputs outside the range are clamped, and added to `clamped`.
  template <class Value>
  uint32_t predict(const Value* x, int64_t* decisions, uint32_t& clamped) const {
    const FixedArithmetic arithmetic(settings_.format);
    const int32_t least = settings_.format.least_input();
    const int32_t most = settings_.format.most_input();
    // A row of bytes is clamped once, if it fits here. More would cost every caller stack.
    constexpr size_t room = sizeof(Input) == 1 && sizeof(size_t) > 2 ? 160 : 1;
    Input copy[room];
    bool is_copied = room > 1 && features() <= room;
    for (size_t j = 0; j < features(); ++j) {
      const int32_t input = fitlet_fixed_clamp(x[j], least, most, &clamped);
      if (is_copied) copy[j] = static_cast<Input>(input);
      is_copied = is_copied && static_cast<int32_t>(copy[j]) == input;
    }
    const auto input = [&](size_t j) -> int32_t {
      uint32_t counted_above = 0;
      return fitlet_fixed_clamp(x[j], least, most, &counted_above);
    };
    for (size_t pair = 0; pair < class_pairs(classes_); ++pair) decisions[pair] = biases_[pair];
    const auto kernel = [&](size_t row) {
      return is_copied ? kernel_.between(copy, inputs_of(row))
                       : kernel_.between_with(input, inputs_of(row));
    };
    if (room > 1 && is_copied && classes_ == 2) {
      // The usual case, without the bookkeeping of pairs.
      decisions[0] += sum_of_terms(copy, arithmetic);
      return decisions[0] > 0 ? 0 : 1;
    }
    for (size_t row = 0; row < labels_.size(); ++row) {
      const uint32_t own = labels_[row];
      int32_t value = -1;
      for (uint32_t other = 0; other < classes_; ++other) {
        if (other == own || coefficient(row, other) == 0) continue;
        if (value < 0) value = kernel(row);
        decisions[fitlet_fixed_pair(own, other, classes_)] +=
            arithmetic.product(coefficient(row, other), value);
      }
    }
    return fitlet_fixed_vote(decisions, classes_);
  }

  size_t support_vectors() const {
    size_t count = 0;
    for (size_t row = 0; row < labels_.size(); ++row) count += is_support_vector(row) ? 1 : 0;
    return count;
  }

  size_t saved_bytes() const {
    return saved_svm_bytes(support_vectors(), features(), classes_, sizeof(Input));
  }

  /// Writes the settings, the support vectors and the solution, for OnlineSvm::load() or the host.
  /// `bytes` is as for OnlineRidge::save(). Returns running, and writes nothing, until training has
  /// ended.
  template <class Bytes>
  Status save(Bytes&& bytes, size_t size) const {
    if (status_ == Status::running) return status_;
    if (classes_ == 0 || size < saved_bytes()) return Status::bad_size;
    StateWriter<Bytes> writer(bytes, SavedKind::fixed_svm, saved_bytes());
    SavedSvmHeader{static_cast<uint32_t>(features()),
                   static_cast<uint16_t>(classes_),
                   sizeof(Input),
                   has_sign<Input>(),
                   static_cast<uint32_t>(support_vectors()),
                   settings_,
                   iterations_,
                   status_,
                   overflowed_}
        .transfer(writer);
    for (uint32_t label = 0; label < classes_; ++label) writer.integer(c_of(label));
    for (const int32_t bias : biases()) writer.integer(bias);
    for (size_t row = 0; row < labels_.size(); ++row) {
      if (!is_support_vector(row)) continue;
      writer.integer(labels_[row]);
      for (size_t k = 0; k + 1 < classes_; ++k) writer.integer(coefficients_of(row)[k]);
      for (size_t j = 0; j < features(); ++j) writer.integer(inputs_of(row)[j]);
    }
    writer.finish();
    return Status::ok;
  }

  /// Summed over the pairs of classes.
  uint64_t iterations() const { return iterations_; }
  /// Whether any F has saturated. If so, train again with more integer bits or a smaller C.
  bool overflowed() const { return overflowed_; }
  /// y alpha of a row against another class, where y is +1 for the lower class.
  int32_t coefficient(size_t row, uint32_t other) const { return coefficient_against(row, other); }
  Span<const int32_t> biases() const { return {biases_, class_pairs(classes_)}; }
  /// F of each row, in the latest pair of classes.
  Span<const int32_t> f() const { return {f_, labels_.size()}; }

 private:
  friend class Smo<FixedArithmetic>;
  template <class, size_t, size_t, size_t, size_t>
  friend class OnlineSvm;

  /// Computes each value when it is asked for.
  struct KernelRow {
    const FixedSvm& svm;
    const Input* pivot;

    int32_t operator[](size_t row) const {
      return svm.signs_[row] == 0 ? 0 : svm.kernel_.between(pivot, svm.inputs_of(row));
    }
  };
  KernelRow row(size_t index) const { return {*this, inputs_of(index)}; }

  /// A decision between two classes, less its bias. With packed instructions, a call to the kernel
  /// would be a tenth of its cost, and inlined in predict(), its loop would run out of registers.
  FITLET_WHOLE int64_t sum_of_terms(const Input* x, FixedArithmetic arithmetic) const {
    int64_t sum = 0;
    const Input* inputs = x_;
    for (const int32_t coefficient : Span<int32_t>(coefficients_, labels_.size())) {
      if (coefficient != 0) sum += arithmetic.product(coefficient, kernel_.between(x, inputs));
      inputs += features();
    }
    return sum;
  }

  size_t features() const { return kernel_.features(); }
  const Input* inputs_of(size_t row) const { return x_ + row * features(); }
  int32_t* coefficients_of(size_t row) const { return coefficients_ + row * (classes_ - 1); }
  int32_t& coefficient_against(size_t row, uint32_t other) const {
    return coefficients_of(row)[other < labels_[row] ? other : other - 1];
  }
  int32_t c_of(uint32_t label) const {
    return class_c_.size() == 0 ? static_cast<int32_t>(settings_.c) : class_c_[label];
  }
  bool is_support_vector(size_t row) const {
    for (size_t k = 0; k + 1 < classes_; ++k) {
      if (coefficients_of(row)[k] != 0) return true;
    }
    return false;
  }

  static Status check_options(const FixedSvmSettings& settings, size_t classes,
                              Span<const int32_t> class_c) {
    const Status verdict = settings.check();
    if (verdict != Status::ok) return verdict;
    if (classes < 2 || classes > 256) return Status::bad_labels;
    if (class_c.size() != 0 && class_c.size() != classes) return Status::bad_size;
    for (const int32_t c : class_c) {
      if (!settings.holds_c(c)) return Status::bad_c;
    }
    return Status::ok;
  }

  static bool holds(const FixedFormat& format, Span<const Input> x) {
    const int32_t least = format.least_input();
    const int32_t most = format.most_input();
    for (const Input input : x) {
      if (static_cast<int64_t>(input) < least || static_cast<int64_t>(input) > most) return false;
    }
    return true;
  }

  /// Whether each class has a row, and each row a class.
  static bool has_every_class(Span<const uint8_t> labels, size_t classes) {
    size_t labelled = 0;
    for (size_t wanted = 0; wanted < classes; ++wanted) {
      const size_t before = labelled;
      for (const uint8_t label : labels) labelled += label == wanted ? 1 : 0;
      if (labelled == before) return false;
    }
    return labelled == labels.size();
  }

  void set_options(const FixedSvmSettings& settings, size_t features, size_t classes,
                   Span<const int32_t> class_c) {
    settings_ = settings;
    kernel_.start(settings, features);
    classes_ = static_cast<uint32_t>(classes);
    class_c_ = class_c;
  }

  /// The solution comes first in the memory, so that it stays in place if rows are added.
  void set_rows(const Input* x, Span<const uint8_t> labels, int32_t* memory) {
    x_ = x;
    labels_ = labels;
    biases_ = memory;
    coefficients_ = biases_ + class_pairs(classes_);
    beta_ = classes_ == 2 ? coefficients_ : coefficients_of(labels.size());
    f_ = beta_ + labels.size();
    signs_ = reinterpret_cast<int8_t*>(f_ + labels.size());
  }

  void begin_training() {
    first_ = 0;
    second_ = 1;
    iterations_ = 0;
    overflowed_ = false;
    outcome_ = Status::ok;
    status_ = Status::running;
  }

  /// Sets the signs of the rows for the pair of classes, and returns its problem.
  Smo<FixedArithmetic>::Problem pose_pair() {
    for (size_t row = 0; row < labels_.size(); ++row) {
      signs_[row] = static_cast<int8_t>((labels_[row] == first_) - (labels_[row] == second_));
    }
    return {FixedArithmetic(settings_.format),
            c_of(first_),
            c_of(second_),
            settings_.tolerance,
            settings_.iteration_limit,
            labels_.size(),
            signs_,
            beta_,
            f_};
  }

  void start_pair() { smo_.start(pose_pair()); }

  /// Spends `iterations`, and returns whether the pair is done.
  bool solve_pair(uint32_t& iterations) {
    for (; smo_.status() == Status::running; --iterations, ++iterations_) {
      if (iterations == 0) return false;
      smo_.iterate(*this);
      overflowed_ = overflowed_ || smo_.overflowed();
    }
    return true;
  }

  /// Keeps the pair's solution, and returns whether there is another pair.
  bool next_pair() {
    for (size_t row = 0; row < labels_.size(); ++row) {
      if (signs_[row] != 0) coefficient_against(row, opponent_of(row)) = beta_[row];
    }
    biases_[fitlet_fixed_pair(first_, second_, classes_)] = smo_.bias();
    if (outcome_ == Status::ok) outcome_ = smo_.status();
    if (++second_ == classes_) second_ = ++first_ + 1;
    if (second_ == classes_) status_ = outcome_;
    return second_ < classes_;
  }

  uint32_t opponent_of(size_t row) const { return signs_[row] > 0 ? second_ : first_; }

  // All zeros at first, so that a static model takes no flash.
  FixedSvmSettings settings_{FixedFormat{0, 0, 0, 0, 0}, 0, 0, 0, 0};
  const Input* x_ = nullptr;
  Span<const uint8_t> labels_;
  uint32_t classes_ = 0;
  Span<const int32_t> class_c_;
  int32_t* biases_ = nullptr;
  /// A row's against each other class, row after row.
  int32_t* coefficients_ = nullptr;
  int32_t* beta_ = nullptr;
  int32_t* f_ = nullptr;
  int8_t* signs_ = nullptr;
  Smo<FixedArithmetic> smo_;
  uint32_t first_ = 0;
  uint32_t second_ = 0;
  uint64_t iterations_ = 0;
  bool overflowed_ = false;
  Status outcome_ = Status::ok;
  Status status_ = Status::ok;
  RowKernel<Input, TableSize> kernel_;
};

}  // namespace embedded
}  // namespace fitlet
