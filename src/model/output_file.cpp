#include "fitlet/output_file.hpp"

#include <fmt/format.h>

#include <fstream>
#include <utility>

#include "fitlet/error.hpp"
#include "model/model_file.hpp"

namespace fitlet {

OutputFile::OutputFile(std::filesystem::path path)
    : path_(std::move(path)), lock_(path_), stamp_(platform::stamp_of(path_)) {
  platform::require_writable(path_);
}

void OutputFile::save(const Model& model, const std::function<void()>& before_replacing) {
  const auto require_unchanged = [&] {
    const std::optional<platform::FileStamp> now = platform::stamp_of(path_);
    if (now && now != stamp_) save_aside(model);
  };
  const model::Archive archive = model::to_archive(model);
  stamp_ = platform::write_atomically(
      path_, [&](const platform::ByteSink& sink) { archive.write(sink); },
      platform::Durability::on_disk,
      [&] {
        // Before the caller reports success, and again as late as can be.
        require_unchanged();
        if (!before_replacing) return;
        before_replacing();
        require_unchanged();
      });
}

void OutputFile::save_aside(const Model& model) const {
  namespace fs = std::filesystem;
  fs::path aside = path_.string() + ".unsaved";
  for (int number = 2; exists(aside); ++number)
    aside = fmt::format("{}.unsaved-{}", path_.string(), number);
  // A save keeps a file's permissions, and who may read the other file is not known here.
  std::ofstream(aside).close();
  permissions(aside, fs::perms::owner_read | fs::perms::owner_write);
  model.save(aside);
  throw FileError(
      fmt::format("another program has written {} during this run, so it was left as it is\n"
                  "  hint: this run's model is in {}",
                  path_.string(), aside.string()));
}

}  // namespace fitlet
