#pragma once

#include "command.hpp"

// One source file each. main.cpp lists them.
namespace fitlet::cli {

void declare_export(Command& command);
void declare_fpga(Command& command);
void declare_info(Command& command);
void declare_noc(Command& command);
void declare_merge(Command& command);
void declare_predict(Command& command);
void declare_ridge(Command& command);
void declare_score(Command& command);
void declare_select(Command& command);
void declare_stream(Command& command);
void declare_svm(Command& command);
void declare_unlearn(Command& command);
void declare_sweep(Command& command);

}  // namespace fitlet::cli
