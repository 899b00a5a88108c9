//===- Main.cpp - The tirxc program ---------------------------------------===//

#include "Commands.h"

int main(int argc, char **argv) {
  return static_cast<int>(tirx::tool::runCommandLine({argv + 1, argv + argc}));
}
