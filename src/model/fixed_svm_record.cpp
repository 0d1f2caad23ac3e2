#include <cmath>

#include "model/fixed_svm_record.hpp"
#include "model/svm_record.hpp"

namespace fitlet::model {

LearnerShape shape_of(const FixedPointSvm& learner) {
  return shape_of(learner.as_floating_point());
}

void add_facts(const FixedPointSvm& learner, Facts& facts) {
  const FixedFormat& format = learner.format();
  const SvmModel& model = learner.model();
  facts.emplace_back("fixed", format_name(format));
  facts.emplace_back("guard_bits", std::int64_t{format.guard_bits});
  facts.emplace_back("input_bits", std::int64_t{format.input_bits()});
  facts.emplace_back("gamma", std::ldexp(1.0, learner.gamma_log2()));
  facts.emplace_back("support_vectors", static_cast<std::int64_t>(model.dual_coef.columns()));
  facts.emplace_back("iterations", model.iterations());
  facts.emplace_back("converged", model.converged());
  facts.emplace_back("stalled", learner.faults().stalled);
  facts.emplace_back("overflowed", learner.faults().overflowed);
}

void write_record(const FixedPointSvm& learner, Archive& archive) {
  const FixedFormat& format = learner.format();
  write_record(learner.as_floating_point(), archive);
  archive.put_integer("fixed.int_bits", format.int_bits);
  archive.put_integer("fixed.frac_bits", format.frac_bits);
  archive.put_integer("fixed.guard_bits", format.guard_bits);
  archive.put_integer("fixed.input_frac_bits", format.input_frac_bits);
  archive.put_integer("fixed.input_int_bits", format.input_int_bits);
  archive.put_integer("fixed.gamma_log2", learner.gamma_log2());
  archive.put_integer("fixed.stalled", learner.faults().stalled ? 1 : 0);
  archive.put_integer("fixed.overflowed", learner.faults().overflowed ? 1 : 0);
}

FixedPointSvm read_record(std::type_identity<FixedPointSvm> /*kind*/, const Archive& archive) {
  const auto bits = [&](const std::string& name, std::int64_t least = 0) {
    return static_cast<int>(archive.integer("fixed." + name, least, 32));
  };
  return {read_record(std::type_identity<SvmPredictor>(), archive).model(),
          {bits("int_bits"), bits("frac_bits"), bits("guard_bits"), bits("input_frac_bits"),
           bits("input_int_bits")},
          bits("gamma_log2", -32),
          {archive.flag("fixed.stalled"), archive.flag("fixed.overflowed")}};
}

Matrix predict_rows(const FixedPointSvm& learner, const Samples& x, Answers& answers) {
  return as_column(learner.predict(x, &answers.clamped));
}

Matrix score_rows(const FixedPointSvm& learner, const Samples& x, Answers& answers) {
  return learner.model().classes.size() > 2
             ? learner.class_scores(x, &answers.clamped)
             : towards_second(learner.decision_function(x, &answers.clamped));
}

bool holds_training_rows(const FixedPointSvm& learner) {
  return holds_training_rows(learner.as_floating_point());
}

ScoringForm form_of(const FixedPointSvm& learner) {
  ScoringForm form = form_of(learner.as_floating_point());
  std::get<KernelExpansion>(form.map).fixed_point = {learner.format(), learner.gamma_log2()};
  form.scores = [&learner](const Samples& x) { return learner.decision_function(x); };
  return form;
}

}  // namespace fitlet::model
