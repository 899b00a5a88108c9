//===- HostNatives.cpp - What Python's built-in names stand on ------------===//

#include "Natives.h"

#include "llvm/Support/Process.h"

namespace tirx::eval {

using Args = ArrayRef<Value>;

/// `bind_class(kind, cls)` makes `cls` the class of a kind of value.
static Value bindClass(Interpreter &interp, Args args) {
  static constexpr std::array<StringRef, kindCount> kindNames = {
      "none", "bool", "int",      "float",    "int",      "str",      "tuple",
      "list", "dict", "iterator", "function", "function", "function", "type",
      "",     "",     "module",   "",         "tree",     "",         "kernel"};
  Class *type = demandClass(interp, args[1]);
  for (auto [name, slot] : llvm::zip(kindNames, interp.nativeClasses))
    if (name == textOf(interp, args[0]))
      slot = type;
  type->isNative = true;
  return type;
}

/// Whether a class of a package that we lack could have instances here, as
/// `numbers.Integral` has.
static bool mayBeAbstract(const Placeholder &type) {
  return llvm::is_contained<StringRef>({"abc", "collections", "contextlib",
                                        "enum", "numbers", "types", "typing",
                                        "typing_extensions"},
                                       StringRef(type.name).split('.').first);
}

static bool isSubclass(Interpreter &interp, Class *type, Value bases) {
  if (auto *base = bases.as<Class>())
    return type->derivesFrom(base);
  auto nesting = interp.nest();
  if (bases.is(Kind::Tuple))
    return llvm::any_of(bases.as<Sequence>()->items, [&](Value base) {
      return isSubclass(interp, type, base);
    });
  if (auto *either = bases.as<Instance>(); either && isLibrary(either))
    if (Value *alternatives = either->fields.find("__args__"))
      return isSubclass(interp, type, *alternatives);
  auto *placeholder = bases.as<Placeholder>();
  if (!placeholder)
    return type->derivesFrom(demandClass(interp, bases));
  if (mayBeAbstract(*placeholder))
    refusePlaceholder(interp, bases);
  return false;
}

/// The class of a value, for a program to test. The library may carry
/// placeholders around, as the default of a field for example.
static Class *inspectClass(Interpreter &interp, Value value) {
  if (!interp.isInLibrary())
    refusePlaceholder(interp, value);
  return classOf(interp, value);
}

static Value makeSuper(Interpreter &interp, Args args) {
  if (args.size() == 2)
    return interp.make<Super>(demandClass(interp, args[0]), args[1]);
  Frame &frame = *interp.frame;
  Value *type = frame.scope->lookup("__class__");
  Value *self = nullptr;
  if (frame.function && !frame.function->parameters.empty())
    self = frame.scope->lookup(frame.function->parameters[0].name.text);
  if (!args.empty() || !type || !self)
    interp.raise("TypeError", "`super()` needs a method around it");
  return interp.make<Super>(demandClass(interp, *type), *self);
}

static std::optional<Value> tryAttribute(Interpreter &interp, Value object,
                                         StringRef name) {
  try {
    return findAttribute(interp, object, name);
  } catch (const Error &error) {
    if (!isCaughtBy(interp, error, interp.builtin("AttributeError")))
      throw;
    return std::nullopt;
  }
}

static Value getAttributeOr(Interpreter &interp, Args args) {
  StringRef name = textOf(interp, args[1]);
  if (args.size() == 3) {
    if (auto value = tryAttribute(interp, args[0], name))
      return *value;
    if (interp.isInLibrary() || existsInPython(interp, args[0], name) == false)
      return args[2];
  }
  return getAttribute(interp, args[0], name);
}

static Value hasAttribute(Interpreter &interp, Args args) {
  StringRef name = textOf(interp, args[1]);
  inspectClass(interp, args[0]);
  bool isFound = tryAttribute(interp, args[0], name).has_value();
  if (isFound || interp.isInLibrary())
    return Value::ofBool(isFound);
  std::optional<bool> exists = existsInPython(interp, args[0], name);
  if (!exists)
    interp.fail(describe(interp, args[0]) + " has no attribute `" + name +
                "` here, but may have it in Python");
  return Value::ofBool(*exists);
}

/// `special(value, name)` gives a special method of the value's class, bound to
/// the value; else None.
static Value findSpecial(Interpreter &interp, Args args) {
  refusePlaceholder(interp, args[0]);
  Class *type = classOf(interp, args[0]);
  Value *member = type->findMember(textOf(interp, args[1]));
  return member ? bindMember(interp, *member, args[0], type) : Value();
}

/// `fields(object)` gives a copy of the object's own attributes.
static Value copyFields(Interpreter &interp, Args args) {
  auto *dict = interp.make<Dict>();
  if (Namespace *attributes = attributesOf(args[0]))
    for (auto [name, value] : attributes->entries()) {
      noteAttributeRead(interp, args[0], name);
      setKey(interp, dict, interp.makeString(name), value);
    }
  return dict;
}

/// `new_dict(cls)` makes an empty dict of a class that derives from `dict`.
static Value makeDerivedDict(Interpreter &interp, Args args) {
  auto *dict = interp.make<Dict>();
  dict->derived = interp.make<Instance>(demandClass(interp, args[0]));
  return dict;
}

/// `merge(dict, mapping)`
static Value merge(Interpreter &interp, Args args) {
  for (auto [key, value] : entriesOf(interp, args[1]))
    setItem(interp, args[0], key, value);
  return {};
}

static Value sliceIndices(Interpreter &interp, Args args) {
  int64_t length = toIndex(interp, args[1]);
  auto [start, stop, step] = resolveSlice(interp, args[0], length);
  // Past this, the bounds may have been clamped.
  if (!llvm::isInt<62>(length) || !llvm::isInt<62>(step))
    interp.fail("the range or the step is too large for a slice");
  return interp.makeTuple(
      {Value::ofInt(start), Value::ofInt(stop), Value::ofInt(step)});
}

/// Small numbers are no objects, and must not collide with each other.
static Value identify(Interpreter &interp, Args args) {
  llvm::APInt identity(128, {static_cast<uint64_t>(args[0].identity()),
                             static_cast<uint64_t>(args[0].kind())});
  return makeInteger(interp, identity);
}

static Value append(Interpreter &interp, Args args) {
  if (!args[0].is(Kind::List))
    interp.raise("TypeError", "only a list can be appended to");
  Values &items = args[0].as<Sequence>()->items;
  interp.checkLength(items.size() + 1);
  interp.chargeMemory(sizeof(Value));
  interp.changes.changeItems(args[0].as<Sequence>(), Change::Accumulates);
  items.push_back(args[1]);
  return {};
}

static Value extend(Interpreter &interp, Args args) {
  // A sequence is read first, as it may be the list itself.
  Value iterator =
      makeIterator(interp, args[1].as<Sequence>()
                               ? interp.makeTuple(collect(interp, args[1]))
                               : args[1]);
  while (auto item = advance(interp, iterator))
    append(interp, {args[0], *item});
  return {};
}

static Value readEnvironment(Interpreter &interp, Args args) {
  interp.variablesRead.insert(textOf(interp, args[0]));
  auto text = llvm::sys::Process::GetEnv(textOf(interp, args[0]));
  return text ? interp.makeString(*text) : Value();
}

static Value suggestAmong(Interpreter &interp, Args args) {
  SmallVector<StringRef> candidates;
  for (Value candidate : collect(interp, args[1]))
    candidates.push_back(textOf(interp, candidate));
  return interp.makeString(suggest(textOf(interp, args[0]), candidates));
}

ArrayRef<NativeFunction> hostNatives() {
  static const std::vector<NativeFunction> table = {
      {"bind_class", 2, 2, bindClass},
      {"super", 0, 2, makeSuper},
      {"getattr", 2, 3, getAttributeOr},
      {"hasattr", 2, 2, hasAttribute},
      {"special", 2, 2, findSpecial},
      {"fields", 1, 1, copyFields},
      {"new_dict", 1, 1, makeDerivedDict},
      {"merge", 2, 2, merge},
      {"slice_indices", 2, 2, sliceIndices},
      {"id", 1, 1, identify},
      {"cached", 3, 3, makeCached},
      {"cache_attribute", 3, 3, cacheAttribute},
      {"extend", 2, 2, extend},
      {"append", 2, 2, append},
      {"getenv", 1, 1, readEnvironment},
      {"suggest", 2, 2, suggestAmong},
      {"type_of", 1, 1,
       [](Interpreter &interp, Args args) -> Value {
         // The caller is `type`.
         if (Frame *user = interp.frame->caller;
             user && !user->module->isBuiltIn)
           refusePlaceholder(interp, args[0]);
         return classOf(interp, args[0]);
       }},
      {"new_instance", 1, 1,
       [](Interpreter &interp, Args args) -> Value {
         return interp.make<Instance>(demandClass(interp, args[0]));
       }},
      {"is_instance", 1, 1,
       [](Interpreter &, Args args) {
         return Value::ofBool(args[0].is(Kind::Instance));
       }},
      {"isinstance", 2, 2,
       [](Interpreter &interp, Args args) {
         return Value::ofBool(
             isSubclass(interp, inspectClass(interp, args[0]), args[1]));
       }},
      {"issubclass", 2, 2,
       [](Interpreter &interp, Args args) {
         return Value::ofBool(
             isSubclass(interp, demandClass(interp, args[0]), args[1]));
       }},
      {"setattr", 3, 3,
       [](Interpreter &interp, Args args) {
         setAttribute(interp, args[0], textOf(interp, args[1]), args[2]);
         return Value();
       }},
      {"delattr", 2, 2,
       [](Interpreter &interp, Args args) {
         deleteAttribute(interp, args[0], textOf(interp, args[1]));
         return Value();
       }},
      {"store_attribute", 3, 3,
       [](Interpreter &interp, Args args) {
         storeAttribute(interp, args[0], textOf(interp, args[1]), args[2]);
         return Value();
       }},
      {"erase_attribute", 2, 2,
       [](Interpreter &interp, Args args) {
         eraseAttribute(interp, args[0], textOf(interp, args[1]));
         return Value();
       }},
      {"set_field", 3, 3,
       [](Interpreter &interp, Args args) {
         setOwnAttribute(interp, args[0], textOf(interp, args[1]), args[2]);
         return Value();
       }},
      {"vars", 1, 1,
       [](Interpreter &interp, Args args) -> Value {
         return viewAttributes(interp, args[0]);
       }},
      {"is_library", 1, 1,
       [](Interpreter &, Args args) {
         return Value::ofBool(isLibrary(args[0]));
       }},
      {"is_function", 1, 1,
       [](Interpreter &, Args args) {
         return Value::ofBool(args[0].is(Kind::Function));
       }},
      {"placeholder", 1, 1,
       [](Interpreter &interp, Args args) -> Value {
         return interp.make<Placeholder>(textOf(interp, args[0]).str());
       }},
      {"placeholder_name", 1, 1,
       [](Interpreter &interp, Args args) {
         auto *placeholder = args[0].as<Placeholder>();
         return placeholder ? interp.makeString(placeholder->name) : Value();
       }},
      {"bind_method", 2, 2,
       [](Interpreter &interp, Args args) -> Value {
         return interp.make<Method>(args[0], args[1]);
       }},
      {"len", 1, 1,
       [](Interpreter &interp, Args args) {
         return Value::ofInt(static_cast<int64_t>(lengthOf(interp, args[0])));
       }},
      {"hash", 1, 1,
       [](Interpreter &interp, Args args) {
         return Value::ofInt(static_cast<int64_t>(hashOf(interp, args[0])));
       }},
      {"to_str", 1, 1,
       [](Interpreter &interp, Args args) {
         return interp.makeString(toStr(interp, args[0]));
       }},
      {"repr", 1, 1,
       [](Interpreter &interp, Args args) {
         return interp.makeString(toRepr(interp, args[0]));
       }},
      {"show", 1, 1,
       [](Interpreter &interp, Args args) {
         return interp.makeString(show(interp, args[0]));
       }},
      {"refuse", 1, 1,
       [](Interpreter &interp, Args args) -> Value {
         interp.fail(textOf(interp, args[0]));
       }},
      {"describe", 1, 1,
       [](Interpreter &interp, Args args) {
         refusePlaceholder(interp, args[0]);
         return interp.makeString(describe(interp, args[0]));
       }},
      {"write", 1, 1,
       [](Interpreter &interp, Args args) {
         // Standard output may be carrying the compiler's result.
         llvm::errs() << textOf(interp, args[0]);
         return Value();
       }},
      {"warn", 1, 1, [](Interpreter &interp, Args args) {
         interp.warn(textOf(interp, args[0]));
         return Value();
       }}};
  return table;
}

} // namespace tirx::eval
