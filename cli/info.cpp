#include <memory>

#include "commands.hpp"
#include "fitlet/coefficients.hpp"
#include "report.hpp"

namespace fitlet::cli {
namespace {

/// The most coefficients that are shown unasked. More would bury the other facts; with fewer, a
/// table's model of ten classes would often go without.
constexpr std::size_t most_coefficients = 1000;

struct InfoArguments {
  std::filesystem::path model;
  bool all_coefficients = false;
  bool covariance = false;
  std::size_t draws = 0;
  std::uint64_t random_state = 0;
  ReportArguments report;
};

void run(const InfoArguments& arguments) {
  const Model model = Model::load(arguments.model);
  Facts facts = model.describe();
  for (auto& fact : describe_columns(model.schema)) facts.push_back(std::move(fact));
  const auto* const grouped = std::get_if<GroupedRidge>(&model.learner);
  const std::size_t scores = grouped != nullptr
                                 ? grouped->groups()
                                 : std::max(model.schema.outputs, model.classes().size());
  PosteriorTables posterior;
  if (arguments.covariance) posterior.covariance = covariances_of(model);
  if (arguments.draws > 0)
    posterior.draws = draws_of(model, arguments.draws, arguments.random_state);
  const bool shown = arguments.all_coefficients || arguments.covariance || arguments.draws > 0 ||
                     model.schema.features * scores <= most_coefficients;
  arguments.report.print(facts, shown ? coefficients_of(model) : std::nullopt, posterior);
}

}  // namespace

void declare_info(Command& command) {
  const auto arguments = std::make_shared<InfoArguments>();
  command.path("MODEL", "", "A model file", arguments->model).required();
  command.flag("--coefficients", "Show those of a linear model, even if it has over 1000",
               arguments->all_coefficients);
  command.flag("--covariance", "Also show the covariance of a ridge regression's coefficients",
               arguments->covariance);
  const Option draws =
      command.integer("--draws", "Also show N draws from their posterior", arguments->draws, 1);
  command.listed("random_state", arguments->random_state).shown_as("0").needs(draws);
  arguments->report.declare(command);
  command.examples("  fitlet info houses.fitlet");
  command.on_run([arguments] { run(*arguments); });
}

}  // namespace fitlet::cli
