//===- Tirx.td - All of the tirx dialect ----------------------------------===//

include "tirx/Dialect/Base.td"
include "tirx/Dialect/CallOps.td"
include "tirx/Dialect/KernelOps.td"
include "tirx/Dialect/MemoryOps.td"
include "tirx/Dialect/ScalarOps.td"
include "tirx/Dialect/SyncOps.td"
include "tirx/Dialect/TileOps.td"
