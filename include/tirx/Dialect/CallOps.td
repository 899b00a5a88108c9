//===- CallOps.td - Calls of functions that the kernel does not define ----===//

def Tirx_CudaCallOp : Tirx_Op<"cuda_call"> {
  let summary = "Calls a device function given as CUDA C++";
  let description = [{
    `source` defines `callee` with C linkage and exactly these types. clang
    compiles it, and the call is inlined. Pointers are generic.

    ```mlir
    %y = tirx.cuda_call "f"(%x) {source =
        "extern \"C\" __attribute__((device)) float f(float x) { return -x; }"}
        : (f32) -> f32
    ```
  }];
  let arguments = (ins StrAttr:$callee, StrAttr:$source,
                       Variadic<AnyType>:$inputs);
  let results = (outs Optional<AnyType>:$result);
  let assemblyFormat = [{
    $callee `(` $inputs `)` attr-dict `:` functional-type(operands, results)
  }];
}

def Tirx_PrintfOp : Tirx_Op<"printf"> {
  let summary = "Prints through the driver";
  let description = [{
    `values` is the generic address of the arguments: each an integer of 32 or
    64 bits or a double, at its natural alignment.

    ```mlir
    %argument = tirx.var : <i32>
    tirx.set %argument, %c64 : <i32>
    %values = tirx.var_address %argument : <i32> -> !llvm.ptr
    tirx.printf "%d\n", %values : !llvm.ptr
    ```
  }];
  let arguments = (ins StrAttr:$format, Tirx_Pointer:$values);
  let assemblyFormat = "$format `,` $values attr-dict `:` type($values)";
}
