//===- ScheduleOps.td - What the passes make of a tile program ------------===//
//
// Until warps are specialized, a kernel with these ops is still correct, and
// free of deadlock, when one agent runs it from top to bottom. Each role then
// runs a projection of that order, so no cycle of waits can form.
//
//===----------------------------------------------------------------------===//

def Tile_SumOp : Tile_Op<"sum"> {
  let summary = "Starts an accumulator, from `initial` or from zero";
  let description = [{
    One `tile.read` in the same block ends it.

    ```mlir
    %sum = tile.sum from %c : !sums
    %total = tile.read %sum : !sums
    ```
  }];
  let arguments = (ins Optional<Tile_TileType>:$initial,
                       Tile_PairingAttr:$pairing);
  let results = (outs Tile_SumType:$result);
  let assemblyFormat =
      "(`from` $initial^ `:` qualified(type($initial)))? attr-dict";
  let extraClassDeclaration = [{
    ReadOp getRead();
    bool isUpdated();
  }];
  let hasVerifier = 1;
}

def Tile_MmaOp : Tile_Op<"mma", [AttrSizedOperandSegments]> {
  let summary = "Adds a product to an accumulator, as `tile.matmul` does";
  let description = [{
    With `promoted`, the tensor cores sum at most that much of K at a time, from
    zero, and the compute warps add each part to the accumulator, times the
    column `scale` if there is one.

    Warpgroups start the products from one that `takes_turn` to the next that
    `passes_turn` one after the other.

    ```mlir
    %sum = tile.sum
    tile.mma %sum, %a, %b : !operand, !operand
    %total = tile.read %sum : !sums
    ```
  }];
  let arguments = (ins Tile_SumType:$sum, Tile_TileType:$a, Tile_TileType:$b,
                       Optional<Tile_TileType>:$scale,
                       Variadic<Tile_TileType>:$block_scales,
                       UnitAttr:$trans_a, UnitAttr:$trans_b,
                       OptionalAttr<I64Attr>:$promoted, UnitAttr:$takes_turn,
                       UnitAttr:$passes_turn, UnitAttr:$unsigned_a,
                       UnitAttr:$unsigned_b);
  let assemblyFormat = [{
    $sum `,` $a `,` $b attr-dict `:` qualified(type($a)) `,` qualified(type($b))
    (`times` $scale^ `:` qualified(type($scale)))?
    (`scaled_by` $block_scales^ `:` type($block_scales))?
  }];
  let extraClassDeclaration = [{
    int64_t getDepth() { return getA().getType().getShape()[!getTransA()]; }
    SumOp getAccumulator();
  }];
  let hasVerifier = 1;
}

def Tile_MoveSignsOp : Tile_Op<"move_signs"> {
  let summary = "Gives the magnitudes of block scales, and their signs to `codes`";
  let description = [{
    The tensor cores take float8_e4m3fn scales without a sign. `codes` is in
    shared memory, has two float4_e2m1fn in each byte, and is changed in place.

    ```mlir
    %magnitudes = tile.move_signs %scales to %pairs : (!pairs, !scales) -> !scales
    ```
  }];
  let arguments = (ins Tile_TileType:$codes, Tile_TileType:$scales);
  let results = (outs Tile_TileType:$result);
  let assemblyFormat = [{
    $scales `to` $codes attr-dict `:` functional-type(operands, results)
  }];
}

def Tile_UpdateOp : Tile_Op<"update", [SingleBlock, AttrSizedOperandSegments]> {
  let summary = "Changes each element of an accumulator in TMEM";
  let description = [{
    The body takes the element, and then one of each input. Where the column
    `changes` is false, the body would return the element as it is, so a warp
    with no other rows skips the work.

    ```mlir
    %sum = tile.sum
    tile.update %sum with %column : !column {
    ^bb0(%x: f32, %factor: f32):
      %y = arith.mulf %x, %factor : f32
      tirx.yield %y : f32
    }
    %total = tile.read %sum : !sums
    ```
  }];
  let arguments = (ins Tile_SumType:$sum, Variadic<Tile_TileType>:$inputs,
                       Optional<Tile_TileType>:$changes);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = [{
    $sum (`with` $inputs^ `:` type($inputs))?
    (`where` $changes^ `:` qualified(type($changes)))? attr-dict-with-keyword
    $bodyRegion
  }];
  let extraClassDeclaration = [{ SumOp getAccumulator(); }];
  let hasVerifier = 1;
}

def Tile_ReadOp : Tile_Op<"read"> {
  let summary = "Ends an accumulator, and gives its value in registers";
  let description = [{
    It waits for the accumulator's products, and is in the block of its `tile.sum`.

    ```mlir
    %sum = tile.sum
    %zeros = tile.read %sum : !sums
    ```
  }];
  let arguments = (ins Tile_SumType:$sum);
  let results = (outs Tile_TileType:$result);
  let assemblyFormat = "$sum attr-dict `:` qualified(type($result))";
  let hasVerifier = 1;
}

def Tile_CombineOp : Tile_Op<"combine"> {
  let summary = "Adds up tiles over the CTAs of a cluster, in a fixed order";
  let description = [{
    Compute warp w gets its part of the totals only in the CTA of rank
    w % `owners`. It runs once in a kernel.

    ```mlir
    %total = tile.combine %c {ctas = 4 : i32, owners = 4 : i32} : (!sums) -> !sums
    ```
  }];
  let arguments = (ins Variadic<Tile_TileType>:$partials, I32Attr:$ctas,
                       I32Attr:$owners);
  let results = (outs Variadic<Tile_TileType>:$totals);
  let assemblyFormat = "$partials attr-dict `:` functional-type(operands, results)";
  let extraClassDeclaration = [{
    /// What a thread sends at a time.
    static constexpr int64_t vectorBytes = 16;
    /// The bytes that an owner gets from the other CTAs.
    int64_t getReceivedBytes();
  }];
  let hasVerifier = 1;
}

def Tile_ConvertOp : Tile_Op<"convert", [Pure]> {
  let summary = "The same matrix in another home";
  let description = [{
    With `pinned`, the author chose that home.

    ```mlir
    %staged = tile.convert %a : (!operand) -> !tile.tile<128, 64, f16, !swizzled>
    ```
  }];
  let arguments = (ins Tile_TileType:$source, UnitAttr:$pinned);
  let results = (outs Tile_TileType:$result);
  let assemblyFormat = "$source attr-dict `:` functional-type(operands, results)";
  let hasVerifier = 1;
}

def Tile_OnOp : Tile_Op<"on", [SingleBlock, NoRegionArguments]> {
  let summary = "Work that only one actor does";
  let description = [{
    Only `compute` gives results, and no other actor may depend on them.

    ```mlir
    tile.on loader {
      tile.acquire %ring
      tile.commit %ring
      tirx.yield
    }
    ```
  }];
  let arguments = (ins Tile_Actor:$actor);
  let results = (outs Variadic<AnyType>:$values);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat =
      "$actor (`->` type($values)^)? attr-dict-with-keyword $bodyRegion";
  let hasVerifier = 1;
}

def Tile_ChannelOp : Tile_Op<"channel"> {
  let summary = "Declares a ring of `depth` slots, filled and emptied in order";
  let description = [{
    `producer` fills each slot, and the issuer, the compute warps or both read
    it. Specializing warps sets `producer_warps`, the number of warps that
    commit. With `async_copies`, they may fill a slot by `cp.async`.

    A slot `in_tmem` may have several `parts`, one for each compute warpgroup,
    that change hands on their own. The issuer names the `part` that it means,
    and takes the parts of a slot in order.

    ```mlir
    %keys = tile.channel "K" from loader {depth = 2 : i32, to_issuer}
    ```
  }];
  let arguments = (ins StrAttr:$name, I32Attr:$depth, Tile_Actor:$producer,
                       UnitAttr:$to_issuer, UnitAttr:$to_compute,
                       Tile_PairingAttr:$pairing,
                       DefaultValuedAttr<I32Attr, "1">:$producer_warps,
                       UnitAttr:$async_copies, UnitAttr:$in_tmem,
                       DefaultValuedAttr<I32Attr, "1">:$parts);
  let results = (outs Tile_ChannelType:$result);
  let assemblyFormat = "$name `from` $producer attr-dict";
  let hasVerifier = 1;
}

defvar Tile_Part = DefaultValuedAttr<I32Attr, "0">;

def Tile_AcquireOp : Tile_Op<"acquire"> {
  let summary = "The producer waits for its next slot to be empty";
  let description = [{
    Every slot is empty at first, and again once all its readers have released it.

    ```mlir
    tile.acquire %ring
    tile.commit %ring
    ```
  }];
  let arguments = (ins Tile_ChannelType:$channel, Tile_Part:$part);
  let assemblyFormat = "$channel attr-dict";
  let hasVerifier = 1;
}

def Tile_DrainOp : Tile_Op<"drain"> {
  let summary = "The producer, having finished, waits for all slots to be empty";
  let description = [{
    Readers may still arrive on a CTA's barriers until then, so it must not exit.

    ```mlir
    tile.drain %ring
    ```
  }];
  let arguments = (ins Tile_ChannelType:$channel);
  let assemblyFormat = "$channel attr-dict";
}

def Tile_FetchOp : Tile_Op<"fetch", [AttrSizedOperandSegments]> {
  let summary = "Starts a TMA load into the slot acquired in the same block";
  let description = [{
    Rows from the tensor's row `end` on are zeros.

    ```mlir
    %smem = tirx.alloc shared 16384 align 1024 : !llvm.ptr<3>
    %buffer = tirx.view %smem : (!llvm.ptr<3>) -> !swizzled
    %slot = tirx.slice %buffer[%c0, %c0] : (!swizzled, i32, i32) -> !region
    tile.acquire %ring
    tile.fetch %ring, %slot, %region : !region, !region
    tile.commit %ring
    ```
  }];
  let arguments = (ins Tile_ChannelType:$channel, Tile_Region:$dst,
                       Tile_Region:$src, Optional<Tile_Index>:$end,
                       Optional<I1>:$once, UnitAttr:$multicast);
  let assemblyFormat = [{
    $channel `,` $dst `,` $src (`until` `(` $end^ `:` type($end) `)`)?
    (`once` $once^)? attr-dict `:` type($dst) `,` type($src)
  }];
  let hasVerifier = 1;
}

def Tile_CommitOp : Tile_Op<"commit"> {
  let summary = "The slot is full once the producer's work so far is done";
  let description = [{
    The producer does not wait for that work, and moves on to its next slot.

    ```mlir
    tile.acquire %ring
    tile.commit %ring
    ```
  }];
  let arguments = (ins Tile_ChannelType:$channel, Tile_Part:$part);
  let assemblyFormat = "$channel attr-dict";
  let hasVerifier = 1;
}

def Tile_WaitOp : Tile_Op<"wait"> {
  let summary = "A reader waits for its next slot to be full";
  let description = [{
    Each reader takes the slots in the order in which they were committed.

    ```mlir
    tile.wait %ring by compute
    ```
  }];
  let arguments = (ins Tile_ChannelType:$channel, Tile_Actor:$reader,
                       Tile_Part:$part);
  let assemblyFormat = "$channel `by` $reader attr-dict";
  let hasVerifier = 1;
}

def Tile_ReleaseOp : Tile_Op<"release"> {
  let summary = "A reader is done with its slot, or with the `previous` one";
  let description = [{
    `by_threads` says that ordinary loads read it, not only the tensor cores.

    ```mlir
    tile.wait %ring by compute
    tile.release %ring by compute {by_threads}
    ```
  }];
  let arguments = (ins Tile_ChannelType:$channel, Tile_Actor:$reader,
                       UnitAttr:$previous, UnitAttr:$by_threads,
                       Tile_Part:$part);
  let assemblyFormat = "$channel `by` $reader attr-dict";
  let hasVerifier = 1;
}

def Tile_SlotOp : Tile_Op<"slot"> {
  let summary = "The slot that `reader` last waited for, or the one acquired";
  let description = [{
    Slots are numbered from 0, and index the ring's buffers.

    ```mlir
    tile.wait %ring by compute
    %index = tile.slot %ring of compute
    ```
  }];
  let arguments = (ins Tile_ChannelType:$channel,
                       OptionalAttr<Tile_Actor>:$reader);
  let results = (outs I32:$result);
  let assemblyFormat = "$channel (`of` $reader^)? attr-dict";
  let hasVerifier = 1;
}

def Tile_RequestTaskOp : Tile_Op<"request_task"> {
  let summary = "The loader asks for a cluster that has not started";
  let description = [{
    This is cluster launch control. `tile.next_task` gives the answer.

    ```mlir
    tile.request_task
    %next = tile.next_task
    ```
  }];
  let assemblyFormat = "attr-dict";
}

def Tile_NextTaskOp : Tile_Op<"next_task"> {
  let summary = "Every role gets that cluster's first CTA, or -1 for none";
  let description = [{
    With `first_cta_only`, the role runs in no other CTA.

    ```mlir
    tile.request_task
    %next = tile.next_task
    ```
  }];
  let arguments = (ins UnitAttr:$first_cta_only);
  let results = (outs I32:$result);
  let assemblyFormat = "attr-dict";
}

def Tile_TmemOp : Tile_Op<"tmem"> {
  let summary = "The address of TMEM columns that last for the whole kernel";
  let description = [{
    `columns` is a power of two, from 32 up.

    ```mlir
    %address = tile.tmem 256
    ```
  }];
  let arguments = (ins I32Attr:$columns, Tile_PairingAttr:$pairing);
  let results = (outs I32:$result);
  let assemblyFormat = "$columns attr-dict";
  let hasVerifier = 1;
}

def Tile_TeamOp : Tile_Op<"team", [HasParent<"::tirx::KernelOp">]> {
  let summary = "Declares how many warps hold the register tiles";
  let description = [{
    They are whole warpgroups, or a single warp.
    With `shares_sm`, the CTA takes little enough that several fit on an SM.
    `tile_registers` is the most that a thread's tiles take at one time.
    With `sub_tiles`, each warpgroup has its own block of every product's rows,
    a row in each thread, and the issuer serves the blocks in turn.
    With several `ctas`, a cluster shares the columns of the widest tiles, and
    each of its CTAs has that many warps.

    ```mlir
    tile.team 8 {shares_sm}
    ```
  }];
  let arguments = (ins ConfinedAttr<I32Attr, [IntPositive]>:$warps,
                       UnitAttr:$shares_sm,
                       OptionalAttr<I32Attr>:$tile_registers,
                       UnitAttr:$sub_tiles,
                       DefaultValuedAttr<I32Attr, "1">:$ctas);
  let assemblyFormat = "$warps attr-dict";
}
