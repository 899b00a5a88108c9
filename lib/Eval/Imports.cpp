//===- Imports.cpp - Finding and running modules --------------------------===//
//
// A module is looked for in the built-in library, beside the main file, in the
// directories of `-I`, and then beside its importer. Well-known Python
// packages, which stand in host code beside kernels, import as placeholders.
//
//===----------------------------------------------------------------------===//

#include "Execute.h"
#include "Natives.h"
#include "Stdlib.h"
#include "tirx/Eval/Evaluate.h"
#include "tirx/Syntax/Parser.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace tirx::eval {

static const EmbeddedFile *findEmbedded(StringRef path) {
  const auto *found =
      llvm::find_if(stdlibFiles(), [&](const EmbeddedFile &file) {
        return file.path == path;
      });
  return found == stdlibFiles().end() ? nullptr : found;
}

static bool isFile(Interpreter &interp, StringRef path) {
  if (path.starts_with(stdlibPrefix))
    return findEmbedded(path) != nullptr;
  interp.probedPaths.insert(path);
  return llvm::sys::fs::is_regular_file(path);
}

static bool isDirectory(Interpreter &interp, StringRef path) {
  if (!path.starts_with(stdlibPrefix)) {
    interp.probedPaths.insert(path);
    return llvm::sys::fs::is_directory(path);
  }
  std::string prefix = path.str() + "/";
  return llvm::any_of(stdlibFiles(), [&](const EmbeddedFile &file) {
    return file.path.starts_with(prefix);
  });
}

static SmallVector<StringRef> embeddedModulesIn(StringRef directory) {
  SmallVector<StringRef> names;
  for (const EmbeddedFile &file : stdlibFiles())
    if (StringRef rest = file.path; rest.consume_front(directory))
      names.push_back(rest.substr(0, rest.find_first_of("/.")));
  return names;
}

SmallVector<StringRef> builtInSubmodules(const Module &package) {
  if (!package.isBuiltIn || package.directory.empty())
    return {};
  return embeddedModulesIn(package.directory);
}

static std::unique_ptr<llvm::MemoryBuffer> read(Interpreter &interp,
                                                StringRef path) {
  // The caller may have supplied the text.
  for (unsigned id = 1; id <= interp.sources.getNumBuffers(); ++id)
    if (const llvm::MemoryBuffer *known = interp.sources.getMemoryBuffer(id);
        known->getBufferIdentifier() == path)
      return llvm::MemoryBuffer::getMemBufferCopy(known->getBuffer(), path);
  if (const EmbeddedFile *file = findEmbedded(path))
    return llvm::MemoryBuffer::getMemBuffer(file->text, file->path);
  auto buffer = llvm::MemoryBuffer::getFile(path);
  if (!buffer)
    interp.fail("cannot read `" + path + "`: " + buffer.getError().message());
  interp.dependencies.push_back(path.str());
  return std::move(*buffer);
}

/// Python also ends a line at a lone carriage return, which `SourceMgr` would
/// not count.
static std::unique_ptr<llvm::MemoryBuffer>
withLineFeeds(std::unique_ptr<llvm::MemoryBuffer> source) {
  if (!source->getBuffer().contains('\r'))
    return source;
  std::string text = source->getBuffer().str();
  for (size_t at = 0; at < text.size(); ++at)
    if (text[at] == '\r' && text[at + 1] != '\n')
      text[at] = '\n';
  return llvm::MemoryBuffer::getMemBufferCopy(text,
                                              source->getBufferIdentifier());
}

static void run(Interpreter &interp, Module *module,
                std::unique_ptr<llvm::MemoryBuffer> text = nullptr) {
  unsigned buffer = interp.sources.AddNewSourceBuffer(
      withLineFeeds(text ? std::move(text) : read(interp, module->path)), {});
  module->scope->names.set("__name__", interp.makeString(module->name));
  StringRef name = module->name;
  size_t end = module->directory.empty() ? name.rfind('.') : name.size();
  module->scope->names.set(
      "__package__",
      interp.makeString(name.take_front(end == StringRef::npos ? 0 : end)));
  module->scope->names.set("__file__", interp.makeString(module->path));
  ActiveFrame frame(interp, module, nullptr, module->scope);
  auto parsed = syntax::parseModule(interp.sources, buffer, interp.syntaxTrees);
  if (parsed.error) {
    interp.blame(parsed.error->range);
    interp.fail(parsed.error->message);
  }
  execute(interp, parsed.tree->body);
}

static Module *addModule(Interpreter &interp, StringRef name, StringRef path) {
  auto *module = interp.make<Module>();
  module->name = name;
  module->path = path;
  module->isBuiltIn = path.starts_with(stdlibPrefix);
  module->scope->names.set("__name__", interp.makeString(name));
  interp.modules[name] = module;
  return module;
}

static std::string findSourceFile(Interpreter &interp, const Twine &stem) {
  for (StringRef extension : {".tirx", ".py"})
    if (std::string path = (stem + extension).str(); isFile(interp, path))
      return path;
  return "";
}

/// Loads a module from a directory, whose name is empty or ends in a slash.
static Module *loadFrom(Interpreter &interp, StringRef directory,
                        StringRef leaf, StringRef fullName) {
  std::string stem = (directory + leaf).str();
  std::string path = findSourceFile(interp, stem);
  bool isPackage = path.empty();
  if (isPackage && !isDirectory(interp, stem))
    return nullptr;
  Module *module = addModule(interp, fullName, stem);
  module->path = isPackage ? findSourceFile(interp, stem + "/__init__") : path;
  if (isPackage)
    module->directory = stem + "/";
  try {
    if (!module->path.empty())
      run(interp, module);
  } catch (const Error &) {
    // The next import must not find the half that ran.
    interp.modules.erase(fullName);
    throw;
  }
  return module;
}

std::optional<Value> findSubmodule(Interpreter &interp, Module *package,
                                   StringRef name) {
  std::string fullName = package->name + "." + name.str();
  Module *module = interp.modules.lookup(fullName);
  // The library may stand in for one part of a package that the user has.
  if (!module && !package->isBuiltIn)
    if (std::string own = (stdlibPrefix + package->name).str();
        isDirectory(interp, own))
      module = loadFrom(interp, own + "/", name, fullName);
  if (!module && !package->directory.empty())
    module = loadFrom(interp, package->directory, name, fullName);
  return module ? std::optional<Value>(module) : std::nullopt;
}

static bool isHostPackage(Interpreter &interp, StringRef name) {
  return isTrue(interp, callWith(interp, interp.builtin("_is_host_package"),
                                 interp.makeString(name)));
}

static std::string directoryOf(StringRef path) {
  return path.drop_back(llvm::sys::path::filename(path).size()).str();
}

static Value importTopLevel(Interpreter &interp, StringRef name) {
  if (Module *module = interp.modules.lookup(name))
    return module;
  SmallVector<std::string> directories = {stdlibPrefix.str(),
                                          directoryOf(interp.request.path)};
  for (const std::string &directory : interp.request.includeDirs)
    directories.push_back(directory + "/");
  // A module's own neighbours come last, so that one name means one module.
  directories.push_back(directoryOf(interp.frame->module->path));
  // As in Python, a bare directory gives way to a package of the same name.
  if (std::string own = (stdlibPrefix + name).str();
      isDirectory(interp, own) && !isFile(interp, own + "/__init__.tirx"))
    std::ranges::rotate(directories, directories.begin() + 1);
  for (const std::string &directory : directories)
    if (Module *module = loadFrom(interp, directory, name, name))
      return module;
  if (isHostPackage(interp, name))
    return interp.make<Placeholder>(name.str());
  if (isTrue(interp, callWith(interp, interp.builtin("_python_has_module"),
                              interp.makeString(name))))
    interp.fail("Python's module `" + name + "` is not supported");
  std::string hint = suggest(name, embeddedModulesIn(stdlibPrefix));
  interp.raise("ModuleNotFoundError",
               "there is no module `" + name + "`" +
                   (hint.empty() ? "; name its directory with `-I`" : hint));
}

/// Gives an attribute, as an import of it does.
static Value importAttribute(Interpreter &interp, Value object, StringRef name,
                             StringRef errorType) {
  try {
    return getAttribute(interp, object, name);
  } catch (Error &error) {
    if (error.type == "AttributeError")
      error.type = errorType;
    throw;
  }
}

/// Follows the dotted `path` from a package.
static Value descend(Interpreter &interp, Value package, StringRef path,
                     StringRef errorType = "ModuleNotFoundError") {
  for (StringRef leaf : llvm::split(path, '.')) {
    if (leaf.empty())
      break;
    auto *module = package.as<Module>();
    std::optional<Value> inner;
    if (module)
      inner = findSubmodule(interp, module, leaf);
    if (!inner)
      inner = findAttribute(interp, package, leaf);
    if (!inner && module) {
      std::string name = module->name + "." + leaf.str();
      if (isHostPackage(interp, module->name) || isHostPackage(interp, name))
        inner = interp.make<Placeholder>(name);
    }
    package =
        inner ? *inner : importAttribute(interp, package, leaf, errorType);
  }
  return package;
}

static Value importAbsolute(Interpreter &interp, StringRef name) {
  auto [first, rest] = name.split('.');
  return descend(interp, importTopLevel(interp, first), rest);
}

static Value importRelative(Interpreter &interp, unsigned level,
                            StringRef name) {
  Module *importer = interp.frame->module;
  StringRef package = importer->name;
  for (unsigned i = importer->directory.empty() ? 0 : 1; i < level; ++i) {
    if (package.empty())
      interp.fail("a relative import cannot leave the main file's directory; "
                  "use `-I`");
    package = package.contains('.') ? package.rsplit('.').first : "";
  }
  if (!package.empty())
    return descend(interp, interp.modules.lookup(package), name);
  return name.empty() ? Value() : importAbsolute(interp, name);
}

void executeImport(Interpreter &interp, const syntax::ImportStmt &stmt) {
  for (const auto &[name, alias] : stmt.names) {
    interp.blame(name.range);
    Value module = importAbsolute(interp, name.text);
    StringRef first = name.text.split('.').first;
    if (alias.text.empty())
      bindName(interp, first, importTopLevel(interp, first));
    else
      bindName(interp, alias.text, module);
  }
}

static void importAll(Interpreter &interp, Value from) {
  auto *module = from.as<Module>();
  if (!module)
    return;
  if (Value *names = module->scope->names.find("__all__")) {
    for (Value name : collect(interp, *names))
      bindName(interp, textOf(interp, name),
               getAttribute(interp, module, textOf(interp, name)));
    return;
  }
  for (auto [name, value] : llvm::to_vector(module->scope->names.entries()))
    if (!name.starts_with("_"))
      bindName(interp, name, value);
}

void executeImport(Interpreter &interp, const syntax::ImportFromStmt &stmt) {
  if (!stmt.module.text.empty())
    interp.blame(stmt.module.range);
  // None stands for the main file's directory.
  Value from = stmt.level == 0
                   ? importAbsolute(interp, stmt.module.text)
                   : importRelative(interp, stmt.level, stmt.module.text);
  if (stmt.names.empty())
    importAll(interp, from);
  for (const auto &[name, alias] : stmt.names) {
    interp.blame(name.range);
    std::optional<Value> value = from.is(Kind::None)
                                     ? importTopLevel(interp, name.text)
                                     : findAttribute(interp, from, name.text);
    bindName(interp, alias.text.empty() ? name.text : alias.text,
             value ? *value : descend(interp, from, name.text, "ImportError"));
  }
}

/// `run_excerpt(path, text, names)` gives a module that no import can find.
static Value runExcerpt(Interpreter &interp, ArrayRef<Value> args) {
  auto *module = interp.make<Module>();
  module->name = "<excerpt>";
  module->path = textOf(interp, args[0]);
  for (Value name : collect(interp, args[2]))
    module->scope->names.set(textOf(interp, name),
                             getItem(interp, args[2], name));
  run(interp, module,
      llvm::MemoryBuffer::getMemBufferCopy(textOf(interp, args[1]),
                                           module->path));
  return module;
}

Module *runMainFile(Interpreter &interp) {
  Module *natives = addModule(interp, "_native", stdlibPrefix);
  natives->scope->names.set(
      "run_excerpt", interp.make<Native>("run_excerpt", 3, 3, runExcerpt));
  for (auto table : {hostNatives(), iteratorNatives(), numberNatives(),
                     setNatives(), stringNatives(), stagingNatives(),
                     tracingNatives(), operationNatives(), layoutNatives()})
    for (const NativeFunction &function : table)
      natives->scope->names.set(
          function.name, interp.make<Native>(function.name, function.minArity,
                                             function.maxArity, function.body));

  interp.builtins = addModule(interp, "builtins",
                              stdlibPrefix.str() + "builtins/__init__.tirx");
  interp.builtins->directory = directoryOf(interp.builtins->path);
  run(interp, interp.builtins);
  interp.originalBuiltins = interp.builtins->scope->names;

  // The main file goes by a name that no import can spell or collide with.
  Module *main = addModule(interp, "<main>", interp.request.path);
  run(interp, main);
  return main;
}

} // namespace tirx::eval
