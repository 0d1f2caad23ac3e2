target_sources(fitlet PRIVATE
  backlog.cpp
  batch.cpp
  calibration.cpp
  centred_rows.cpp
  choose_alpha.cpp
  choose_features.cpp
  choose_forgetting.cpp
  class_options.cpp
  classifier.cpp
  combine.cpp
  conjugate_gradients.cpp
  cross_products.cpp
  deferred_covariance.cpp
  distinct_rows.cpp
  dual_route.cpp
  dual_window.cpp
  echelon.cpp
  engine.cpp
  equations.cpp
  estimate.cpp
  gram_route.cpp
  huber.cpp
  kept_rows.cpp
  leave_one_out.cpp
  left_out.cpp
  lineage.cpp
  multi_label.cpp
  null_vectors.cpp
  online_ridge.cpp
  online_posterior.cpp
  options.cpp
  outlying_rows.cpp
  posterior.cpp
  predict.cpp
  removal_guard.cpp
  ridge_kernels.cpp
  row_by_row.cpp
  select_from_state.cpp
  state.cpp
  trial.cpp
  unlearn.cpp
  widening.cpp
  wild_cells.cpp
  window.cpp
)

# The sweeps choose for themselves where to fuse a multiply and an add.
set_source_files_properties(ridge_kernels.cpp TARGET_DIRECTORY fitlet
                            PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
