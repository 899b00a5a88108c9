//===- FakeDriver.cpp - A CUDA driver that runs nothing -------------------===//

#include "FakeDriver.h"

#include "tirx/Manifest/Embed.h"
#include "tirx/Runtime/CudaDriver.h"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <elf.h>
#include <map>
#include <mutex>
#include <sstream>
#include <unistd.h>

using namespace tirx::test;
using namespace tirx::runtime::cuda;
using tirx::manifest::concat;

FakeDriver &tirx::test::fakeDriver() {
  static struct Reporting : FakeDriver {
    ~Reporting() {
      if (std::getenv("FAKE_DRIVER_PRINTS"))
        std::printf("%d leaked\n", resources);
    }
  } driver;
  return driver;
}

std::vector<int> &tirx::test::fakeContextStack() {
  thread_local std::vector<int> stack;
  return stack;
}

namespace {

constexpr Result errorOutOfMemory = 2;
constexpr Result errorNotInitialized = 3;
constexpr Result errorIllegalAddress = 700;

std::mutex mutex;
uint32_t latestBlockSize = 0;
std::atomic<uint64_t> liveAllocations = 0;

bool isSetTo(const char *variable, const std::string &value) {
  const char *setting = std::getenv(variable);
  return setting && setting == value;
}

bool latestKernel(const char *variable) {
  return isSetTo(variable, concat(latestBlockSize));
}

bool fails(const char *function) {
  std::vector<std::string> &calls = fakeDriver().calls;
  calls.emplace_back(function);
  return calls.size() - 1 == fakeDriver().failingCall ||
         isSetTo("FAKE_DRIVER_FAILS", function);
}

struct Entry {
  std::vector<size_t> parameterSizes;
  uint32_t allowedSharedBytes = 48 * 1024;
};

struct Library {
  std::string ptx;
  std::map<std::string, Entry> entries;
};

/// Reads declarations such as ".param .u32 n" and ".param .b8 map[128]".
std::vector<size_t> parameterSizes(const std::string &list) {
  std::vector<size_t> sizes;
  std::istringstream declarations(list);
  for (std::string text; std::getline(declarations, text, ',');) {
    size_t bracket = text.find('[');
    if (bracket != std::string::npos)
      sizes.push_back(std::stoul(text.substr(bracket + 1)));
    else if (size_t start = text.find(".param ."); start != std::string::npos)
      sizes.push_back(std::stoul(text.substr(start + sizeof ".param .")) / 8);
  }
  return sizes;
}

std::string hex(const void *bytes, size_t size) {
  std::string text;
  for (char byte : std::string_view(static_cast<const char *>(bytes), size))
    text +=
        {"0123456789abcdef"[(byte >> 4) & 15], "0123456789abcdef"[byte & 15]};
  return text;
}

std::string triple(const uint32_t *values) {
  return concat(values[0], ",", values[1], ",", values[2]);
}

Result acquire() {
  ++fakeDriver().resources;
  return success;
}

Result release() {
  std::scoped_lock lock(mutex);
  --fakeDriver().resources;
  return success;
}

template <typename T> Result give(T *into, auto value) {
  *into = static_cast<T>(value);
  return success;
}

/// Declares a cubin's entries as PTX would, trusting its manifest.
std::string declarationsOf(const char *cubin) {
  const auto &header = *reinterpret_cast<const Elf64_Ehdr *>(cubin);
  size_t size =
      std::max(header.e_shoff + (header.e_shnum * sizeof(Elf64_Shdr)),
               header.e_phoff + (header.e_phnum * sizeof(Elf64_Phdr)));
  tirx::manifest::Manifest manifest = *tirx::manifest::extract({cubin, size});
  std::string ptx;
  for (const tirx::manifest::Variant &variant : manifest.variants) {
    ptx += concat(".entry ", variant.entry, "(");
    for (const tirx::manifest::KernelArgument &argument : variant.arguments)
      ptx += concat("[", sizeOf(argument, manifest), "],");
    ptx += ")";
  }
  return ptx;
}

Result load(Handle *library, const void *bytes) {
  const auto *image = static_cast<const char *>(bytes);
  *library = new Library{tirx::manifest::isCubin(image) ? declarationsOf(image)
                                                        : image};
  return acquire();
}

Result findEntry(Handle *into, Handle handle, const char *name) {
  auto &library = *static_cast<Library *>(handle);
  size_t start = library.ptx.find(concat(".entry ", name, "("));
  if (start == std::string::npos)
    return errorNotFound;
  Entry &entry = library.entries[name];
  entry.parameterSizes = parameterSizes(
      library.ptx.substr(start, library.ptx.find(')', start) - start));
  return give(into, &entry);
}

/// Equal sequences of calls get equal addresses.
Result allocate(Address *address) {
  *address = (firstFakeAddress << 20) + (liveAllocations++ << 36);
  return acquire();
}

Result deallocate() {
  --liveAllocations;
  return release();
}

} // namespace

/// Starts a function that can be made to fail.
#define FALLIBLE                                                               \
  std::scoped_lock lock(mutex);                                                \
  if (fails(__func__))                                                         \
  return errorOutOfMemory

// NOLINTBEGIN(readability-identifier-naming): the driver's own names.
extern "C" {

// A definition must have the type through which the runtime calls it.
#define TIRX_CUDA_FUNCTION(member, symbol, ...) Result symbol(__VA_ARGS__);
#include "tirx/Runtime/CudaFunctions.def"

Result cuInit(unsigned) {
  fakeDriver().isInitialized = true;
  return success;
}
Result cuDriverGetVersion(int *version) {
  const char *setting = std::getenv("FAKE_DRIVER_VERSION");
  return give(version, setting ? std::stoi(setting) : 99000);
}
Result cuGetErrorName(Result result, const char **name) {
  return give(name, result == errorOutOfMemory ? "CUDA_ERROR_OUT_OF_MEMORY"
                                               : "CUDA_ERROR_UNKNOWN");
}
Result cuGetErrorString(Result result, const char **text) {
  return give(text, result == errorOutOfMemory ? "out of memory" : "unknown");
}

Result cuDeviceGetCount(int *count) {
  return fakeDriver().isInitialized ? give(count, 2) : errorNotInitialized;
}
Result cuDeviceGetName(char *name, int size, Device) {
  std::strncpy(name, "Fake", size);
  return success;
}
Result cuDeviceGetAttribute(int *value, int which, Device) {
  FALLIBLE;
  const char *given = std::getenv("FAKE_DRIVER_ARCH");
  int capability = given ? std::stoi(given) : fakeDriver().major * 10;
  if (which == deviceMajor || which == deviceMinor)
    return give(value,
                which == deviceMajor ? capability / 10 : capability % 10);
  if (which == deviceMaxSharedBytes)
    return give(value, (capability == 86 ? 99 : 227) << 10);
  return give(value, which == deviceSmCount ? 132 : 0);
}

Result cuDevicePrimaryCtxRetain(Handle *context, Device device) {
  return give(context, reinterpret_cast<Handle>(intptr_t{device} + 1));
}
Result cuCtxPushCurrent_v2(Handle context) {
  FALLIBLE;
  fakeContextStack().push_back(reinterpret_cast<intptr_t>(context) - 1);
  return success;
}
Result cuCtxPopCurrent_v2(Handle *) {
  fakeContextStack().pop_back();
  return success;
}
Result cuCtxGetDevice(Device *device) {
  FALLIBLE;
  return fakeContextStack().empty() ? errorInvalidContext
                                    : give(device, fakeContextStack().back());
}
Result cuCtxGetId(Handle, unsigned long long *id) {
  FALLIBLE;
  return fakeContextStack().empty() ? errorInvalidContext
                                    : give(id, fakeContextStack().back());
}
Result cuThreadExchangeStreamCaptureMode(int *) { return success; }
Result cuStreamSynchronize(Handle) {
  while (latestKernel("FAKE_DRIVER_HANGS"))
    ::pause();
  return latestKernel("FAKE_DRIVER_FAULTS") ? errorIllegalAddress : success;
}

Result cuLibraryLoadData(Handle *library, const void *image, int *, void **,
                         unsigned, int *, void **, unsigned) {
  FALLIBLE;
  return load(library, image);
}
Result cuModuleLoadData(Handle *module, const void *image) {
  FALLIBLE;
  return load(module, image);
}
Result cuLibraryUnload(Handle library) {
  delete static_cast<Library *>(library);
  return release();
}
Result cuModuleUnload(Handle module) { return cuLibraryUnload(module); }
Result cuLibraryGetKernel(Handle *kernel, Handle library, const char *name) {
  FALLIBLE;
  return findEntry(kernel, library, name);
}
Result cuModuleGetFunction(Handle *function, Handle module, const char *name) {
  FALLIBLE;
  return findEntry(function, module, name);
}
Result cuKernelGetFunction(Handle *function, Handle kernel) {
  FALLIBLE;
  return give(function, kernel);
}
Result cuFuncGetParamInfo(Handle function, size_t index, size_t *,
                          size_t *size) {
  FALLIBLE;
  const auto *entry = static_cast<const Entry *>(function);
  return index < entry->parameterSizes.size()
             ? give(size, entry->parameterSizes[index])
             : errorInvalidValue;
}
Result cuFuncGetAttribute(int *value, int, Handle) { return give(value, 0); }
Result cuFuncSetAttribute(Handle function, int which, int value) {
  FALLIBLE;
  if (which == functionMaxDynamicShared)
    static_cast<Entry *>(function)->allowedSharedBytes = value;
  return success;
}

/// The map holds the arguments as they came, and has bit 85 set.
Result cuTensorMapEncodeTiled(void *map, int type, uint32_t rank,
                              Address address, const uint64_t *dims,
                              const uint64_t *strides, const uint32_t *box,
                              const uint32_t *steps, int interleave,
                              int swizzle, int promotion, int fill) {
  FALLIBLE;
  if (reinterpret_cast<uintptr_t>(map) % 64)
    return errorInvalidValue;
  if (!address || std::count(dims, dims + rank, 0))
    return errorInvalidValue;
  std::vector<uint64_t> words{address, address >> 32};
  for (int field : {type, int(rank), interleave, swizzle, promotion, fill})
    words.push_back(field);
  for (uint32_t i = 0; i < rank; ++i)
    words.insert(words.end(),
                 {dims[i], i ? strides[i - 1] : 0, box[i], steps[i]});
  words.resize(32);
  words[2] |= 1 << 21;
  std::copy(words.begin(), words.end(), static_cast<uint32_t *>(map));
  return success;
}

Result cuLaunchKernelEx(const LaunchConfig *config, Handle function,
                        void *const *arguments, void **) {
  FALLIBLE;
  const auto *entry = static_cast<const Entry *>(function);
  if (config->sharedBytes > entry->allowedSharedBytes)
    return errorInvalidValue;
  std::string text =
      concat("gpu ", fakeContextStack().back(), " stream ",
             reinterpret_cast<uintptr_t>(config->stream), " grid ",
             triple(config->grid.data()), " block ",
             triple(config->block.data()), " shared ", config->sharedBytes);
  for (unsigned i = 0; i < config->attributeCount; ++i)
    text += concat(" attribute", config->attributes[i].id, " ",
                   triple(config->attributes[i].value.data()));
  text += " arguments";
  for (size_t size : entry->parameterSizes)
    text += " " + hex(*arguments++, size);
  if (std::getenv("FAKE_DRIVER_PRINTS"))
    std::puts(text.c_str());
  fakeDriver().launches.push_back(text);
  latestBlockSize = config->block[0];
  return success;
}

Result cuPointerGetAttribute(void *value, int, Address address) {
  FALLIBLE;
  return address < firstFakeAddress
             ? errorInvalidValue
             : give(static_cast<Address *>(value), address);
}
Result cuMemAlloc_v2(Address *address, size_t) {
  FALLIBLE;
  return allocate(address);
}
Result cuMemAllocAsync(Address *address, size_t, Handle) {
  FALLIBLE;
  return allocate(address);
}
Result cuMemAllocFromPoolAsync(Address *address, size_t, Handle, Handle) {
  FALLIBLE;
  return allocate(address);
}
Result cuMemFree_v2(Address) { return deallocate(); }
Result cuMemFreeAsync(Address, Handle) { return deallocate(); }
Result cuMemcpyHtoD_v2(Address, const void *, size_t) { return success; }
Result cuMemcpyDtoH_v2(void *into, Address, size_t size) {
  if (latestKernel("FAKE_DRIVER_SPOILS"))
    std::memset(into, 0, size);
  return success;
}
Result cuMemsetD8Async(Address, unsigned char, size_t, Handle) {
  FALLIBLE;
  return success;
}
Result cuMemPoolCreate(Handle *, const PoolProperties *) {
  FALLIBLE;
  return acquire();
}
Result cuMemPoolDestroy(Handle) { return release(); }
Result cuMemPoolSetAttribute(Handle, int, void *) {
  FALLIBLE;
  return success;
}

Result cuEventCreate(Handle *, unsigned) { return success; }
Result cuEventDestroy_v2(Handle) { return success; }
Result cuEventRecord(Handle, Handle) { return success; }
Result cuEventElapsedTime(float *milliseconds, Handle, Handle) {
  return give(milliseconds, latestBlockSize);
}

} // extern "C"
// NOLINTEND(readability-identifier-naming)
