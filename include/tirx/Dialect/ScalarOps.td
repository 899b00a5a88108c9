//===- ScalarOps.td - Variables, and arithmetic that `arith` lacks --------===//

def Tirx_VarType : TypeDef<Tirx_Dialect, "Var"> {
  let mnemonic = "var";
  let summary = "A mutable per-thread value";
  let parameters = (ins "::mlir::Type":$valueType);
  let assemblyFormat = "`<` $valueType `>`";
}

def Tirx_VarOp : Tirx_Op<"var"> {
  let summary = "Declares an uninitialized variable";
  let description = [{
    A variable becomes SSA values, or a local buffer if `tirx.var_address` is
    applied to it.

    ```mlir
    %total = tirx.var "total" : <f32>
    ```
  }];
  let arguments = (ins OptionalAttr<StrAttr>:$name);
  let results = (outs Res<Tirx_VarType, "", [MemAlloc]>:$result);
  let assemblyFormat = "($name^)? attr-dict `:` type($result)";
}

class HoldsValue<string value> : TypesMatchWith<
    "the value has the variable's type", "var", value,
    "::llvm::cast<::tirx::VarType>($_self).getValueType()">;

def Tirx_GetOp : Tirx_Op<"get", [HoldsValue<"result">]> {
  let summary = "Reads a variable";
  let description = [{
    The result is the value that the thread last set.

    ```mlir
    %total = tirx.var : <f32>
    tirx.set %total, %x : <f32>
    %now = tirx.get %total : <f32>
    ```
  }];
  let arguments = (ins Arg<Tirx_VarType, "", [MemRead]>:$var);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$var attr-dict `:` type($var)";
}

def Tirx_SetOp : Tirx_Op<"set", [HoldsValue<"value">]> {
  let summary = "Writes a variable";
  let description = [{
    The value has the variable's own type.

    ```mlir
    %count = tirx.var : <i32>
    tirx.set %count, %c0 : <i32>
    ```
  }];
  let arguments = (ins Arg<Tirx_VarType, "", [MemWrite]>:$var, AnyType:$value);
  let assemblyFormat = "$var `,` $value attr-dict `:` type($var)";
}

def Tirx_VarAddressOp : Tirx_Op<"var_address", [Pure]> {
  let summary = "The generic address of a variable";
  let description = [{
    The variable then lives in local storage, and does not become SSA values.

    ```mlir
    %count = tirx.var : <i32>
    %address = tirx.var_address %count : <i32> -> !llvm.ptr
    ```
  }];
  let arguments = (ins Tirx_VarType:$var);
  let results = (outs Tirx_Pointer:$result);
  let assemblyFormat = "$var attr-dict `:` type($var) `->` type($result)";
}

def Tirx_FloorModOp : Tirx_Op<"floormod",
    [NoMemoryEffect, SameOperandsAndResultType]> {
  let summary = "The remainder of `arith.floordivsi`";
  let description = [{
    This is Python's `%`: a result that is not zero has the sign of `rhs`.

    ```mlir
    %before = arith.constant -1 : i32
    %last = tirx.floormod %before, %c64 : i32  // 63
    ```
  }];
  let arguments = (ins SignlessIntegerLike:$lhs, SignlessIntegerLike:$rhs);
  let results = (outs SignlessIntegerLike:$result);
  let assemblyFormat = "$lhs `,` $rhs attr-dict `:` type($result)";
  let hasFolder = 1;
}

def Tirx_RoundedOp : Tirx_Op<"rounded", [Pure, SameOperandsAndResultType]> {
  let summary = "float32 arithmetic with a rounding mode";
  let description = [{
    `kind` is `add`, `sub`, `mul` or `fma`, and `rounding` is `rn`, `rz`,
    `rm` or `rp`. In a `tirx.map`, pairs of elements share one packed
    instruction where the target has it.

    ```mlir
    %down = tirx.rounded "fma" "rm" %x, %x, %x {flush_to_zero} : f32
    ```
  }];
  let arguments = (ins StrAttr:$kind, StrAttr:$rounding,
                       UnitAttr:$flush_to_zero, Variadic<FloatLike>:$inputs);
  let results = (outs FloatLike:$result);
  let assemblyFormat =
      "$kind $rounding $inputs attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Tirx_InlinePtxOp : Tirx_Op<"inline_ptx",
    [DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "PTX text";
  let description = [{
    `$0`, `$1`, ... name the results and then the inputs, and `$$` is a dollar.
    Each is a register of its type's width: `i1` is a predicate, an 8-bit value
    sits in 16 bits, and a shared or cluster pointer has 32. An input listed in
    `immediates` must fold to a constant, and is printed as one. The first
    `tied` inputs share their registers with the first `tied` results.

    `pure` text has no effect and depends on its inputs alone. Any other is
    ordered with memory accesses and never moved into a branch. `feature` names
    what the target must have; see `Arch`.

    ```mlir
    %y = tirx.inline_ptx "ex2.approx.f32 $0, $1;"(%x) {pure} : (f32) -> f32
    tirx.inline_ptx "cp.async.wait_group $0;"(%c1)
        {immediates = array<i32: 0>} : (i32) -> ()
    ```
  }];
  let arguments = (ins StrAttr:$text, Variadic<AnyType>:$inputs, UnitAttr:$pure,
                       DefaultValuedAttr<DenseI32ArrayAttr, "{}">:$immediates,
                       DefaultValuedAttr<I32Attr, "0">:$tied,
                       OptionalAttr<StrAttr>:$feature);
  let results = (outs Variadic<AnyType>:$outputs);
  let builders = [
    OpBuilder<(ins "::mlir::TypeRange":$outputs, "const ::llvm::Twine &":$text,
                   "::mlir::ValueRange":$inputs)>];
  let assemblyFormat = [{
    $text `(` $inputs `)` attr-dict `:` functional-type($inputs, $outputs)
  }];
  let hasVerifier = 1;
}
