//===- Stdlib.cpp - The built-in library ----------------------------------===//

#include "Stdlib.h"

#include "tirx/Eval/Evaluate.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/StringSaver.h"

namespace tirx::eval {

namespace {

struct Library {
  Library() {
    if (auto directory = llvm::sys::Process::GetEnv("TIRX_STDLIB"))
      readFrom(*directory + "/");
    else
      files = embeddedFiles();
  }

  void readFrom(const std::string &directory) {
    llvm::StringSaver saver(storage);
    std::error_code error;
    for (llvm::sys::fs::recursive_directory_iterator entry(directory, error),
         end;
         entry != end && !error; entry.increment(error)) {
      llvm::StringRef path = entry->path();
      if (!path.ends_with(".tirx"))
        continue;
      if (auto buffer = llvm::MemoryBuffer::getFile(path))
        files.push_back(
            {saver.save(stdlibPrefix + path.drop_front(directory.size())),
             saver.save((*buffer)->getBuffer())});
    }
  }

  llvm::BumpPtrAllocator storage;
  std::vector<EmbeddedFile> files;
};

} // namespace

llvm::ArrayRef<EmbeddedFile> stdlibFiles() {
  static const Library library;
  return library.files;
}

} // namespace tirx::eval
