#include "model/model_file.hpp"

#include <fmt/format.h>

#include <utility>

#include "data/readers/input.hpp"
#include "data/readers/model_magic.hpp"
#include "fitlet/error.hpp"
#include "model/contract.hpp"
#include "model/device_state.hpp"
#include "model/ledger_record.hpp"
#include "model/libsvm_model.hpp"
#include "model/schema_record.hpp"

namespace fitlet {
namespace {

using model::Archive;

template <std::size_t index = 0>
Learner read_learner(std::size_t kind, const Archive& archive) {
  if constexpr (index + 1 < std::variant_size_v<Learner>) {
    if (kind != index) return read_learner<index + 1>(kind, archive);
  }
  return model::read_record(std::type_identity<std::variant_alternative_t<index, Learner>>(),
                            archive);
}

}  // namespace

Archive model::to_archive(const Model& model) {
  validate(model);
  Archive archive;
  model::write_schema(model.schema, archive);
  model::write_scaler(model.scaler, archive);
  archive.put_text("learner", model.learner_name());
  std::visit([&](const auto& kind) { model::write_record(kind, archive); }, model.learner);
  model::write_ledger(model, archive);
  model::write_metadata(model.metadata, archive);
  return archive;
}

void Model::save(const std::filesystem::path& path) const {
  platform::require_unclaimed(path);
  const Archive archive = model::to_archive(*this);
  platform::write_atomically(path, [&](const platform::ByteSink& sink) { archive.write(sink); });
}

std::string Model::to_bytes() const { return model::to_archive(*this).to_bytes(); }

void Model::to_bytes(const std::function<char*(std::size_t)>& allocate) const {
  const Archive archive = model::to_archive(*this);
  archive.write(allocate(archive.size()));
}

Model Model::load(const std::filesystem::path& path) {
  platform::InputFile file(path);
  data::Input input(file);
  if (model::is_libsvm_model(input.peek(16))) {
    return model::model_from_libsvm(model::read_libsvm_model(input));
  }
  // Whatever else this is, it may be large.
  const std::string_view start = input.peek(data::model_magic.size());
  if (start.starts_with(data::model_magic) || model::is_device_state(start)) input.peek_all();
  try {
    return from_bytes(input.buffered());
  } catch (const InvalidInput& error) {
    throw InvalidInput(fmt::format("{}: {}", file.name(), error.what()));
  }
}

Model Model::from_bytes(std::string_view bytes) {
  if (model::is_device_state(bytes)) return model::model_from_device_state(bytes);
  const Archive archive = Archive::parse(bytes);
  Model model(model::read_schema(archive), model::read_scaler(archive),
              read_learner(archive.choice("learner", model::learner_names), archive));
  model.metadata = model::read_metadata(archive);
  model.ledger = model::read_ledger(archive);
  if (model.ledger) validate(model);
  return model;
}

}  // namespace fitlet
