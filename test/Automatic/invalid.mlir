// RUN: tirx-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{needs one `tile.read`, in its own block}}
%sum = tile.sum

// -----

// expected-error @+1 {{needs a reader}}
%ring = tile.channel "A" from loader {depth = 2 : i32}

// -----

%ring = tile.channel "A" from loader {depth = 2 : i32, to_compute}
// expected-error @+1 {{is by `issuer`, which does not read the channel}}
tile.wait %ring by issuer

// -----

%ring = tile.channel "A" from loader {depth = 2 : i32, to_compute}
tile.on compute {
  // expected-error @+1 {{is for `loader`, but is among the work of `compute`}}
  tile.acquire %ring
  tirx.yield
}

// -----

// expected-error @+1 {{has results, which only `compute` can give}}
%value = tile.on loader -> i32 {
  %zero = arith.constant 0 : i32
  tirx.yield %zero : i32
}

// -----

// expected-error @+1 {{takes a power of two of columns, from 32 up}}
%address = tile.tmem 48

// -----

// expected-error @+1 {{cannot have `tile.lead`}}
%zero = arith.constant {tile.lead = 2 : i32} 0 : i32

// -----

%x = builtin.unrealized_conversion_cast to !tile.tile<4, 8, f32>
// expected-error @+1 {{needs a map from a row and a column to the same}}
%y = "tile.rearrange"(%x) {map = affine_map<(i, j) -> (i)>} : (!tile.tile<4, 8, f32>) -> !tile.tile<4, 8, f32>

// -----

%x = builtin.unrealized_conversion_cast to !tile.tile<4, 6, i32>
// expected-error @+1 {{sorts and keeps powers of two}}
%y = "tile.sort"(%x) {axis = 1 : i32, kept = 2 : i32} : (!tile.tile<4, 6, i32>) -> !tile.tile<4, 6, i32>

// -----

// expected-error @+1 {{has parts, which only slots in TMEM can}}
%ring = tile.channel "A" from loader {depth = 2 : i32, to_compute, parts = 2 : i32}

// -----

%x = builtin.unrealized_conversion_cast to !tile.tile<4, 8, f32>
// expected-error @+1 {{has from one owner to as many as CTAs}}
%y = tile.combine %x {ctas = 2 : i32, owners = 4 : i32} : (!tile.tile<4, 8, f32>) -> !tile.tile<4, 8, f32>
