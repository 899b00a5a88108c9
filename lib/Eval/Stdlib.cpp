//===- Stdlib.cpp - The built-in library ----------------------------------===//

#include "Stdlib.h"

#include "tirx/Eval/Evaluate.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/StringSaver.h"

#include <mutex>

namespace tirx::eval {

namespace {

/// A copy that outlives every compile.
llvm::StringRef intern(const llvm::Twine &text) {
  static std::mutex mutex;
  static llvm::BumpPtrAllocator storage;
  static llvm::UniqueStringSaver saver(storage);
  std::scoped_lock lock(mutex);
  return saver.save(text);
}

struct Library {
  Library() {
    if (auto directory = llvm::sys::Process::GetEnv("TIRX_STDLIB"))
      readFrom(*directory + "/");
    else
      files = embeddedFiles();
  }

  void readFrom(const std::string &directory) {
    std::error_code error;
    for (llvm::sys::fs::recursive_directory_iterator entry(directory, error),
         end;
         entry != end && !error; entry.increment(error)) {
      llvm::StringRef path = entry->path();
      if (!path.ends_with(".tirx"))
        continue;
      if (auto buffer = llvm::MemoryBuffer::getFile(path))
        files.push_back(
            {intern(stdlibPrefix + path.drop_front(directory.size())),
             intern((*buffer)->getBuffer())});
    }
  }

  std::vector<EmbeddedFile> files;
};

} // namespace

llvm::ArrayRef<EmbeddedFile> stdlibFiles() {
  // Each compile evaluates in a new thread, and so reads the directory anew.
  thread_local const Library library;
  return library.files;
}

} // namespace tirx::eval
