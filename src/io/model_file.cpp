#include "io/model_file.hpp"

#include <fmt/core.h>

#include <utility>

#include "fitlet/error.hpp"
#include "io/input.hpp"
#include "io/libsvm_model.hpp"
#include "io/records.hpp"
#include "io/schema_record.hpp"

namespace fitlet {
namespace {

using io::Archive;

template <std::size_t index = 0>
Learner read_learner(std::size_t kind, const Archive& archive) {
  if constexpr (index + 1 < std::variant_size_v<Learner>) {
    if (kind != index) return read_learner<index + 1>(kind, archive);
  }
  return io::read_record(std::type_identity<std::variant_alternative_t<index, Learner>>(), archive);
}

}  // namespace

Archive io::to_archive(const Model& model) {
  validate(model);
  Archive archive;
  io::write_schema(model.schema, archive);
  io::write_scaler(model.scaler, archive);
  archive.put_text("learner", io::learner_names.at(model.learner.index()));
  std::visit([&](const auto& kind) { io::write_record(kind, archive); }, model.learner);
  io::write_metadata(model.metadata, archive);
  return archive;
}

void Model::save(const std::filesystem::path& path) const {
  const Archive archive = io::to_archive(*this);
  io::write_atomically(path, [&](const io::ByteSink& sink) { archive.write(sink); });
}

std::string Model::to_bytes() const { return io::to_archive(*this).to_bytes(); }

Model Model::load(const std::filesystem::path& path) {
  io::InputFile file(path);
  io::Input input(file);
  if (io::is_libsvm_model(input.peek(16))) {
    return io::model_from_libsvm(io::read_libsvm_model(input));
  }
  // Whatever else this is, it may be large.
  if (input.peek(io::archive_magic.size()).starts_with(io::archive_magic)) input.peek_all();
  try {
    return from_bytes(input.buffered());
  } catch (const InvalidInput& error) {
    throw InvalidInput(fmt::format("{}: {}", file.name(), error.what()));
  }
}

Model Model::from_bytes(std::string_view bytes) {
  const Archive archive = Archive::parse(bytes);
  Model model(io::read_schema(archive), io::read_scaler(archive),
              read_learner(archive.choice("learner", io::learner_names), archive));
  model.metadata = io::read_metadata(archive);
  return model;
}

}  // namespace fitlet
