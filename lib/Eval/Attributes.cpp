//===- Attributes.cpp - Classes of values, and their attributes -----------===//

#include "KernelBuilder.h"
#include "Operations.h"

namespace tirx::eval {

Class *classOf(Interpreter &interp, Value value) {
  if (auto *instance = value.as<Instance>())
    return instance->type;
  if (auto *dict = value.as<Dict>(); dict && dict->derived)
    return dict->derived->type;
  if (Class *type = interp.nativeClasses[static_cast<size_t>(value.kind())])
    return type;
  return interp.builtin("object").as<Class>();
}

Class *demandClass(Interpreter &interp, Value value) {
  auto *type = value.as<Class>();
  // `zip` and others are classes in CPython.
  if (!type)
    interp.raise(isLibrary(value) &&
                         (value.is(Kind::Function) || value.is(Kind::Native))
                     ? ""
                     : "TypeError",
                 "expected a class, found " + describe(interp, value));
  return type;
}

bool isInstance(Interpreter &interp, Value value, StringRef builtInClass) {
  return classOf(interp, value)
      ->derivesFrom(interp.builtin(builtInClass).as<Class>());
}

/// The module that defines a function, a class or an instance's class.
static Module *moduleOf(Value value) {
  while (auto *method = value.as<Method>())
    value = method->function;
  if (auto *function = value.as<Function>())
    return function->module;
  if (auto *instance = value.as<Instance>())
    return instance->type->module;
  auto *type = value.as<Class>();
  return type ? type->module : nullptr;
}

bool isLibrary(Value value) {
  Module *module = moduleOf(value);
  return !module || module->isBuiltIn;
}

std::string describe(Interpreter &interp, Value value) {
  if (value.is(Kind::None))
    return "`None`";
  if (auto *tree = value.as<Tree>())
    return "a run-time `" + dtypeName(tree->dtype) + "`";
  if (auto *module = value.as<Module>())
    return "the module `" + module->name + "`";
  if (auto *type = value.as<Class>())
    return ("the class `" + type->name + "`").str();
  if (auto *function = value.as<Function>())
    return ("the function `" + function->name + "`").str();
  StringRef name = classOf(interp, value)->name.ltrim('_');
  bool startsWithVowel = name.find_first_of("aeioAEIO") == 0;
  return ((startsWithVowel ? "an `" : "a `") + name + "`").str();
}

bool isUnmadeCall(Value value) {
  auto *placeholder = value.as<Placeholder>();
  return placeholder && StringRef(placeholder->name).contains("(...)");
}

void refusePlaceholder(Interpreter &interp, Value value) {
  auto *placeholder = value.as<Placeholder>();
  if (!placeholder)
    return;
  bool hasArrays =
      llvm::is_contained({"triton", "torch", "numpy"},
                         StringRef(placeholder->name).split('.').first);
  interp.fail("`" + StringRef(placeholder->name).split("(...)").first +
              "` can be imported but not used, because tirxc runs no Python "
              "packages; " +
              (hasArrays && interp.currentKernel
                   ? "a kernel has its functions under `T` and `Tx`, and names "
                     "dtypes by strings such as \"float32\""
                   : "keep host code in a function or under `if __name__ == "
                     "\"__main__\":`"));
}

void refuseOperand(Interpreter &interp, Value value, StringRef problem) {
  refusePlaceholder(interp, value);
  interp.raise("TypeError", describe(interp, value) + " " + problem);
}

Namespace *attributesOf(Value object) {
  if (auto *dict = object.as<Dict>(); dict && dict->derived)
    return &dict->derived->fields;
  if (auto *instance = object.as<Instance>())
    return &instance->fields;
  if (auto *type = object.as<Class>())
    return &type->members;
  if (auto *module = object.as<Module>())
    return &module->scope->names;
  if (auto *function = object.as<Function>())
    return &function->attributes;
  if (auto *kernel = object.as<Kernel>())
    return &kernel->attributes;
  if (auto *tree = object.as<Tree>()) {
    if (!tree->fields)
      tree->fields = std::make_unique<Namespace>();
    return tree->fields.get();
  }
  return nullptr;
}

static Age *ageOfAttributes(Value object) {
  if (auto *module = object.as<Module>())
    return &module->scope->age;
  if (auto *instance = object.as<Instance>())
    return &instance->age;
  if (auto *type = object.as<Class>())
    return &type->age;
  auto *function = object.as<Function>();
  return function ? &function->age : nullptr;
}

void noteAttributeRead(Interpreter &interp, Value object, StringRef name) {
  if (Age *age = ageOfAttributes(object))
    interp.changes.read(*age, name);
  auto *instance = object.as<Instance>();
  if (Class *type = instance ? instance->type : object.as<Class>())
    for (Class *base : type->order)
      interp.changes.read(base->age, name);
}

static Namespace &demandAttributes(Interpreter &interp, Value object,
                                   StringRef errorType, StringRef problem) {
  Namespace *attributes = attributesOf(object);
  if (!attributes) {
    refusePlaceholder(interp, object);
    interp.raise(errorType, describe(interp, object) + " " + problem);
  }
  return *attributes;
}

void setOwnAttribute(Interpreter &interp, Value object, StringRef name,
                     std::optional<Value> value) {
  Namespace &attributes = demandAttributes(interp, object, "AttributeError",
                                           "has no attributes to assign");
  Value *old = attributes.find(name);
  if (Age *age = ageOfAttributes(object);
      age && (!old || !value || !old->isSame(*value) ||
              interp.changes.isUncertain(*age, name)))
    interp.changes.changeAttribute(*age, name);
  if (value)
    attributes.set(name, *value);
  else
    attributes.erase(name);
  if (Dict *view = interp.attributeViews.lookup(&attributes)) {
    Value key = interp.makeString(name);
    if (value)
      setKey(interp, view, key, *value);
    else if (findKey(interp, view, key))
      eraseKey(interp, view, key);
  }
}

Value bindMember(Interpreter &interp, Value member, std::optional<Value> self,
                 Class *type) {
  if (self && (member.is(Kind::Function) || member.is(Kind::Native)))
    return interp.make<Method>(member, *self);
  if (!member.is(Kind::Instance))
    return member;
  return callSpecial(interp, member, "__get__", {self.value_or(Value()), type})
      .value_or(member);
}

static std::optional<Value> findInSuper(Interpreter &interp, const Super &super,
                                        StringRef name) {
  auto *type = super.self.as<Class>();
  std::optional<Value> self;
  if (!type) {
    type = classOf(interp, super.self);
    self = super.self;
  }
  size_t position = llvm::find(type->order, super.after) - type->order.begin();
  if (position == type->order.size())
    return std::nullopt;
  if (name == "__init_subclass__")
    self = type;
  if (Value *member = type->findMember(name, position + 1))
    return bindMember(interp, *member, name == "__new__" ? std::nullopt : self,
                      type);
  return std::nullopt;
}

/// The name of a function or a class; qualified, after those around it.
static std::string nameOf(Value definition, bool isQualified) {
  auto *type = definition.as<Class>();
  auto *function = definition.as<Function>();
  StringRef name = type ? type->name : function->name;
  if (type && type->isNative)
    name = name.ltrim('_');
  else if (function && function->lambda)
    name = "<lambda>";
  Value outer = type ? type->outer : function->outer;
  if (!isQualified || outer.is(Kind::None) || isLibrary(definition))
    return name.str();
  return nameOf(outer, isQualified) +
         (outer.is(Kind::Class) ? "." : ".<locals>.") + name.str();
}

/// All functions have one class here, as have all iterators. CPython has many.
static bool hasPythonsName(Interpreter &interp, Value definition) {
  if (!definition.is(Kind::Class))
    return definition.is(Kind::Function);
  return interp.isWordingError ||
         llvm::none_of(std::array{Kind::Function, Kind::Iterator},
                       [&](Kind kind) {
                         return definition.isSame(
                             interp.nativeClasses[static_cast<size_t>(kind)]);
                       });
}

/// `__mro__`. A program does not see the library's private base classes.
static Value listAncestors(Interpreter &interp, const Class &type) {
  Values ancestors;
  for (Class *base : type.order)
    if (base == &type || interp.isInLibrary() ||
        !base->module->standsForPython() || !base->name.starts_with("_"))
      ancestors.push_back(base);
  return interp.makeTuple(ancestors);
}

/// The attributes that no table holds.
static std::optional<Value> findComputed(Interpreter &interp, Value object,
                                         StringRef name) {
  if (name == "__class__")
    return classOf(interp, object);
  if ((name == "__name__" || name == "__qualname__") &&
      hasPythonsName(interp, object))
    return interp.makeString(nameOf(object, name == "__qualname__"));
  if (Module *module = name == "__module__" ? moduleOf(object) : nullptr)
    return interp.makeString(module->standsForPython()
                                 ? StringRef(module->name).split('.').first
                                 : StringRef(module->name));
  if (name == "__dict__" && !isLibrary(object) && attributesOf(object) &&
      !classOf(interp, object)->hasOnlySlots)
    return viewAttributes(interp, object);
  if (auto *method = object.as<Method>()) {
    if (name == "__self__" || name == "__func__")
      return name == "__self__" ? method->self : method->function;
    auto nesting = interp.nest();
    return findAttribute(interp, method->function, name);
  }
  if (auto *type = object.as<Class>(); type && name == "__mro__")
    return listAncestors(interp, *type);
  if (auto *placeholder = object.as<Placeholder>())
    return interp.make<Placeholder>(placeholder->name + "." + name.str());
  if (auto *module = object.as<Module>())
    return findSubmodule(interp, module, name);
  return std::nullopt;
}

/// A descriptor with `__set__` comes before an instance's own attribute.
static bool isOverridden(Value object, StringRef name) {
  auto *instance = object.as<Instance>();
  if (!instance || instance->type->module->isBuiltIn)
    return false;
  Value *member = instance->type->findMember(name);
  auto *descriptor = member ? member->as<Instance>() : nullptr;
  return descriptor && descriptor->type->findMember("__set__") &&
         descriptor->type->findMember("__get__");
}

/// What `findAttribute` gives without `__getattr__`.
static std::optional<Value> findDefined(Interpreter &interp, Value object,
                                        StringRef name) {
  if (auto *super = object.as<Super>())
    return findInSuper(interp, *super, name);
  noteAttributeRead(interp, object, name);
  if (auto *type = object.as<Class>()) {
    if (Value *member = type->findMember(name))
      return bindMember(interp, *member, std::nullopt, type);
    return findComputed(interp, object, name);
  }
  if (Namespace *attributes = attributesOf(object))
    if (Value *value = attributes->find(name);
        value && !isOverridden(object, name))
      return *value;
  Class *type = classOf(interp, object);
  if (Value *member = type->findMember(name))
    return bindMember(interp, *member, object, type);
  return findComputed(interp, object, name);
}

/// The `__getattr__` of an object or of a module, bound; else None.
static Value findFallback(Interpreter &interp, Value object) {
  if (auto *module = object.as<Module>()) {
    Value *function = module->scope->names.find("__getattr__");
    return function ? *function : Value();
  }
  Class *type = classOf(interp, object);
  Value *member = type->findMember("__getattr__");
  return member ? bindMember(interp, *member, object, type) : Value();
}

std::optional<Value> findAttribute(Interpreter &interp, Value object,
                                   StringRef name, bool raisesAdvice) {
  auto meansAbsent = [&](const Error &error) {
    return isCaughtBy(interp, error, interp.builtin("AttributeError")) &&
           !(raisesAdvice &&
             isCaughtBy(interp, error, interp.builtin("_Advice")));
  };
  try {
    if (auto value = findDefined(interp, object, name))
      return value;
  } catch (const Error &error) {
    // A property that raises AttributeError leaves it to `__getattr__`.
    if (!classOf(interp, object)->findMember("__getattr__") ||
        !meansAbsent(error))
      throw;
  }
  Value fallback = findFallback(interp, object);
  if (fallback.is(Kind::None))
    return std::nullopt;
  try {
    return callWith(interp, fallback, interp.makeString(name));
  } catch (const Error &error) {
    if (!meansAbsent(error))
      throw;
    return std::nullopt;
  }
}

std::optional<bool> existsInPython(Interpreter &interp, Value object,
                                   StringRef name) {
  if (!interp.originalBuiltins)
    return false;
  Value answer = callWith(interp, interp.builtin("_python_has"),
                          {object, interp.makeString(name)});
  if (answer.is(Kind::None))
    return std::nullopt;
  return isTrue(interp, answer);
}

static SmallVector<StringRef> attributeNames(Interpreter &interp,
                                             Value object) {
  SmallVector<StringRef> names;
  auto add = [&](const Namespace &table) {
    llvm::append_range(names, llvm::make_first_range(table.entries()));
  };
  if (Namespace *attributes = attributesOf(object))
    add(*attributes);
  auto *type = object.as<Class>();
  for (Class *base : (type ? type : classOf(interp, object))->order)
    add(base->members);
  if (auto *module = object.as<Module>())
    names.append(builtInSubmodules(*module));
  return names;
}

Value getAttribute(Interpreter &interp, Value object, StringRef name) {
  if (auto value = findAttribute(interp, object, name, /*raisesAdvice=*/true))
    return *value;
  std::optional<bool> exists = existsInPython(interp, object, name);
  interp.raise(exists == false ? "AttributeError" : "",
               describe(interp, object) + " has no attribute `" + name + "`" +
                   (exists == true
                        ? " here; Python's is not supported"
                        : suggest(name, attributeNames(interp, object))));
}

Dict *viewAttributes(Interpreter &interp, Value object) {
  // Our versions of Python's classes keep their state in other attributes.
  if (auto *instance = object.as<Instance>())
    for (Class *base : ArrayRef(instance->type->order).drop_back())
      if (base->module->standsForPython())
        interp.fail("the attributes of " + describe(interp, object) +
                    " cannot be listed");
  Namespace &attributes = demandAttributes(interp, object, "TypeError",
                                           "has no attributes of its own");
  Dict *view = interp.attributeViews.lookup(&attributes);
  if (!view) {
    view = interp.attributeViews[&attributes] = interp.make<Dict>();
    view->isView = true;
  }
  for (auto [name, value] : attributes.entries()) {
    noteAttributeRead(interp, object, name);
    setKey(interp, view, interp.makeString(name), value);
  }
  return view;
}

static bool hasSlot(Interpreter &interp, Class *type, StringRef name) {
  return llvm::any_of(type->order, [&](Class *base) {
    Value *slots = base->members.find("__slots__");
    if (!slots)
      return false;
    Values listed = slots->is(Kind::String)
                        ? Values{*slots}
                        : collect(interp, *slots, Order::Ignored);
    return llvm::any_of(listed, [&](Value slot) {
      // A private name is listed as it is written.
      StringRef text = textOf(interp, slot);
      return text.starts_with("__") ? name.ends_with(text) : name == text;
    });
  });
}

static void checkChangeable(Interpreter &interp, Value object) {
  if (interp.isInLibrary() || !isLibrary(object))
    return;
  bool isBuiltInClass = object.is(Kind::Class) &&
                        moduleOf(object)->standsForPython() &&
                        object.as<Class>()->outer.is(Kind::None);
  bool isBuiltInValue = object.is(Kind::Instance) &&
                        moduleOf(object)->name.starts_with("builtins") &&
                        !isInstance(interp, object, "BaseException");
  if (isBuiltInClass || isBuiltInValue)
    interp.fail(describe(interp, object) + " cannot be changed");
}

void storeAttribute(Interpreter &interp, Value object, StringRef name,
                    Value value) {
  if (auto *instance = object.as<Instance>()) {
    if (Value *member = instance->type->findMember(name))
      if (member->is(Kind::Instance) &&
          callSpecial(interp, *member, "__set__", {object, value}))
        return;
    if (instance->type->hasOnlySlots && !hasSlot(interp, instance->type, name))
      interp.raise("AttributeError",
                   describe(interp, object) + " has no slot `" + name + "`");
  }
  if (name == "__class__" || name == "__dict__" || name == "__bases__")
    interp.fail("`" + name + "` cannot be assigned");
  checkChangeable(interp, object);
  if (auto *type = object.as<Class>(); type && name == "__name__")
    type->name = textOf(interp, value);
  else
    setOwnAttribute(interp, object, name, value);
}

void eraseAttribute(Interpreter &interp, Value object, StringRef name) {
  if (auto *instance = object.as<Instance>())
    if (Value *member = instance->type->findMember(name))
      if (member->is(Kind::Instance) &&
          callSpecial(interp, *member, "__delete__", object))
        return;
  checkChangeable(interp, object);
  refusePlaceholder(interp, object);
  if (Namespace *own = attributesOf(object); !own || !own->find(name))
    interp.raise("AttributeError", "there is nothing here to delete");
  setOwnAttribute(interp, object, name, std::nullopt);
}

/// Whether an instance's class has more than the root class's version of a
/// hook.
static bool overrides(Value object, StringRef hook) {
  auto *instance = object.as<Instance>();
  Value *member = instance ? instance->type->findMember(hook) : nullptr;
  return member && !member->is(Kind::Native);
}

void setAttribute(Interpreter &interp, Value object, StringRef name,
                  Value value) {
  bool mayHaveHook = object.is(Kind::Class) || overrides(object, "__setattr__");
  if (!mayHaveHook || !callSpecial(interp, object, "__setattr__",
                                   {interp.makeString(name), value}))
    storeAttribute(interp, object, name, value);
}

void deleteAttribute(Interpreter &interp, Value object, StringRef name) {
  if (overrides(object, "__delattr__"))
    callSpecial(interp, object, "__delattr__", interp.makeString(name));
  else
    eraseAttribute(interp, object, name);
}

} // namespace tirx::eval
