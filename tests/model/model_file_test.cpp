#include "data/reading.hpp"
#include "fitlet/model.hpp"
#include "model/archive.hpp"
#include "support/data.hpp"

namespace fitlet::testing {
namespace {

namespace fs = std::filesystem;

Dataset people() {
  return read_text("age,city,label\n30,Oslo,y\xe9s\n,Rome,no\n50,Oslo,y\xe9s\n20,Rome,no\n");
}

Model ridge_model() {
  const Dataset data = people();
  const Scaler scaler = Scaler::fit(data.rows.x, Scaling::standard);
  Model model(data.schema, scaler, OnlineRidgeClassifier(3));
  std::get<OnlineRidgeClassifier>(model.learner)
      .fit(std::get<Matrix>(model.transform(data.rows.x)), std::vector{1, 0, 1, 0});
  model.metadata["note"] = "kept";
  return model;
}

TEST(ModelFile, KeepsEveryKindOfLearnerBitForBit) {
  const Matrix x = gaussian_matrix(20, 3, 1);
  OnlineRidge ridge(3, 2);
  ridge.fit(x, gaussian_matrix(20, 2, 2));
  OnlineRidgeMultiLabel multilabel(3, 2);
  multilabel.fit(x, Matrix(20, 2, 1.0));
  const SparseMatrix sparse{{0, 1, 2}, {0, 2}, {1, 1}, 3};
  for (const Model& model : {Model(ridge), ridge_model(), Model(multilabel),
                             Model(SvmPredictor(fit_svm(x, gaussian_matrix(20, 1, 3).values(),
                                                        {.type = SvmType::epsilon_svr}))),
                             Model(SvmPredictor(fit_svm(sparse, Values{-1, 4})))}) {
    const Model loaded = Model::from_bytes(model.to_bytes());
    EXPECT_EQ(loaded.predict(x), model.predict(x));
    EXPECT_EQ(loaded.describe(), model.describe());
    EXPECT_EQ(loaded.to_bytes(), model.to_bytes());
  }
}

TEST(ModelFile, KeepsWhatItTakesToReadRows) {
  const Model loaded = Model::from_bytes(ridge_model().to_bytes());
  const Rows rows = read_by(loaded.schema, "city,age\nOslo,\n").rows;
  EXPECT_EQ(values_of(rows.x), (Values{100.0 / 3, 1, 0}));
  EXPECT_EQ(loaded.schema.label_of(loaded.predict(rows.x)(0, 0)), "y\xe9s");
  EXPECT_EQ(loaded.metadata.at("note"), "kept");
}

TEST(ModelFile, RefusesEveryTruncationAndEveryFlippedByte) {
  const std::string bytes = ridge_model().to_bytes();
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    std::string flipped = bytes;
    flipped[at] = static_cast<char>(flipped[at] ^ (1 << (at % 8)));
    ASSERT_TRUE(refuses([&] { return Model::from_bytes(flipped); }, "model")) << at;
    ASSERT_TRUE(refuses([&] { return Model::from_bytes(bytes.substr(0, at)); }, "model")) << at;
  }
  EXPECT_TRUE(refuses([&] { return Model::from_bytes(bytes + '\0'); }, "damaged"));
}

TEST(ModelFile, RefusesPartsThatDoNotFitThoughTheChecksumIsRight) {
  const auto is_refused_with = [](const auto& change, std::string_view part) {
    const std::string bytes = ridge_model().to_bytes();
    model::Archive archive = model::Archive::parse(bytes);
    change(archive);
    return refuses([&] { return Model::from_bytes(archive.to_bytes()); }, part);
  };
  EXPECT_TRUE(
      is_refused_with([](model::Archive& a) { a.put_text("learner", "forest"); }, "later release"));
  EXPECT_TRUE(
      is_refused_with([](model::Archive& a) { a.put_integer("schema.features", 4); }, "schema"));
  EXPECT_TRUE(
      is_refused_with([](model::Archive& a) { a.put_integer("schema.targets", 9); }, "targets"));
  EXPECT_TRUE(
      is_refused_with([](model::Archive& a) { a.put_text("schema.labels", "no"); }, "learner"));
  EXPECT_TRUE(is_refused_with([](model::Archive& a) { a.put_numbers("scaler.scale", {1, 0, 1}); },
                              "scaler"));
}

TEST(AtomicWrite, LeavesTheOldFileAndNoOtherIfItFails) {
  const Scratch scratch;
  const fs::path path = scratch.write("model", "old");
  const auto fail = [&](const platform::ByteSink& write) {
    write(std::string(100'000, 'x'));
    EXPECT_EQ(read_bytes(path), "old");
    throw InvalidInput("stop");
  };
  EXPECT_TRUE(refuses([&] { platform::write_atomically(path, fail); }, "stop"));
  EXPECT_EQ(read_bytes(path), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(scratch.folder()), {}), 1);
}

TEST(AtomicWrite, FollowsALinkAndKeepsPermissions) {
  const Scratch scratch;
  const fs::path path = scratch.write("model", "old");
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("model", scratch.folder() / "latest");
  ridge_model().save(scratch.folder() / "latest");
  EXPECT_EQ(Model::load(path).schema.features, 3);
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_THROW(ridge_model().save(scratch.folder()), FileError);
  EXPECT_THROW(ridge_model().save(scratch.folder() / "absent" / "model"), FileError);
}

}  // namespace
}  // namespace fitlet::testing
