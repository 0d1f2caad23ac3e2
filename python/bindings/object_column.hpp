#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <vector>

#include "fitlet/table.hpp"

// Python's own objects as columns. An object is None, a bool, an int, a float, a str or bytes.
// `simplify` turns any other into one of those, or returns Ellipsis if it is no cell's value.
namespace fitlet::python {

/// Adds a copy of the objects, as numbers or truths if they all are, and otherwise as texts.
void add_objects(Table& table, std::string name, const nanobind::list& objects,
                 nanobind::handle simplify);

/// Each object as a file would have it.
std::vector<std::string> spell_objects(const nanobind::list& objects, nanobind::handle simplify);

}  // namespace fitlet::python
