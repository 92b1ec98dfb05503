// Passes PyTorch's RecordFunction events to the recorder. This code depends on the exact build of torch, so
// the shim compiles it on first use. Each operator call costs one hash of its name and inputs. Those are
// formatted as text only the first time that the hash is seen.
#include "framework.h"

#include <ATen/core/TensorBase.h>
#include <ATen/core/ivalue.h>
#include <ATen/record_function.h>

#include <dlfcn.h>

#include <atomic>
#include <cstring>
#include <string>

// Stores an operator's MACs and FLOPs in `work` if the user has a formula for it, and otherwise leaves `work`
// unchanged.
using Formula = void (*)(const char *name, const char *shapes, int64_t *work);

namespace
{
using Inputs = c10::ArrayRef<const c10::IValue>;

constexpr int RANGE = 0;               // KERNSPAN_RANGE
constexpr uint32_t BACKWARD_NODE = 1;  // KSPAN_BACKWARD_NODE
constexpr size_t MAX_LIST_LENGTH = 30; // the longest tensor list whose shapes are kept, as in torch.profiler

constexpr int ABOVE_ANY_SIZE = 48; // a shift that keeps a type from cancelling out a size in a hash

std::atomic<Formula> user_formula{nullptr};
std::atomic<uint64_t> formula_version{0};

// Set while torch.compile traces or benchmarks operators, which is not the model's work.
thread_local bool compiling;
// This is checked before `compiling`, because reading a thread-local variable from a loaded library costs a
// function call.
std::atomic<bool> has_compiled{false};

// Hash and Text are two visitors of an operator's inputs. Hash hashes the same data that Text formats.
struct Hash {
    uint64_t state;

    void number(int64_t value)
    {
        __uint128_t product =
            static_cast<__uint128_t>(state ^ static_cast<uint64_t>(value)) * 0x9e3779b97f4a7c15;
        state = (static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64)) + 0x2545f4914f6cdd1d;
    }
    void open()
    {
        state = (state << 7 | state >> 57) + 0x5851f42d4c957f2d;
    }
    void close()
    {
        state = (state << 11 | state >> 53) + 0x14057b7ef767814f;
    }
    void text(const char *start, size_t length)
    {
        int64_t word = 0;
        if (length < sizeof word) {
            for (size_t i = 0; i < length; i++)
                word = word << 8 | static_cast<unsigned char>(start[i]);
        } else {
            for (size_t i = 0; i + sizeof word < length; i += sizeof word) {
                std::memcpy(&word, start + i, sizeof word);
                number(word);
            }
            std::memcpy(&word, start + length - sizeof word, sizeof word);
        }
        number(word + static_cast<int64_t>(length));
    }
};

struct Text {
    std::string text;

    void separate()
    {
        if (!text.empty() && text.back() != '[')
            text += ", ";
    }
    void number(int64_t value)
    {
        separate();
        text += std::to_string(value);
    }
    void open()
    {
        separate();
        text += '[';
    }
    void close()
    {
        text += ']';
    }
};

// Tells whether a tensor has plain sizes. Symbolic sizes, and those that a subclass computes, are left out,
// because reading them may run Python or throw.
struct PlainSizes : c10::TensorImpl {
    static bool of(const c10::TensorImpl *tensor, SizesStridesPolicy policy = SizesStridesPolicy::CustomSizes)
    {
        auto is_custom =
            static_cast<bool (c10::TensorImpl::*)(SizesStridesPolicy) const>(&PlainSizes::matches_policy);
        return !(tensor->*is_custom)(policy);
    }
    static bool has_strides(const c10::TensorImpl *tensor)
    {
        return of(tensor, SizesStridesPolicy::CustomStrides);
    }
};

const c10::TensorImpl *tensor_of(const c10::IValue &input)
{
    return input.isTensor() ? input.unsafeToTensorImpl() : nullptr;
}

// The strides of a contiguous tensor follow from its sizes, so they need no hashing.
void visit_layout(Hash &hash, const c10::TensorImpl *tensor)
{
    caffe2::TypeMeta type = tensor->dtype();
    hash.state +=
        static_cast<uint64_t>(type.isScalarType() ? type.toScalarType() : c10::ScalarType::Undefined)
        << ABOVE_ANY_SIZE;
    if (PlainSizes::has_strides(tensor) && !tensor->is_contiguous())
        for (int64_t stride : tensor->strides())
            hash.number(~stride);
}

// Types and strides have texts of their own.
void visit_layout(Text &, const c10::TensorImpl *)
{
}

template <class Visitor> void visit_shape(Visitor &visitor, const c10::IValue &input)
{
    const c10::TensorImpl *tensor = tensor_of(input);
    if (!tensor || !PlainSizes::of(tensor))
        return;
    visit_layout(visitor, tensor);
    for (int64_t size : tensor->sizes())
        visitor.number(size);
}

template <class Visitor> void visit_shapes(Visitor &visitor, Inputs inputs)
{
    visitor.open();
    for (const c10::IValue &input : inputs) {
        visitor.open();
        visit_shape(visitor, input);
        if (input.isList()) {
            c10::ArrayRef<c10::IValue> items = input.toListRef();
            if (!items.empty() && items.size() <= MAX_LIST_LENGTH && items[0].isTensor())
                for (const c10::IValue &item : items) {
                    visitor.open();
                    visit_shape(visitor, item);
                    visitor.close();
                }
        }
        visitor.close();
    }
    visitor.close();
}

template <class Visitor> void visit_value(Visitor &visitor, const c10::IValue &input)
{
    if (input.isInt()) {
        visitor.number(input.toInt());
    } else if (input.isBool()) {
        visitor.number(input.toBool());
    } else if (input.isList()) {
        visitor.open();
        for (const c10::IValue &item : input.toListRef())
            if (item.isInt() || item.isBool())
                visitor.number(item.isInt() ? item.toInt() : item.toBool());
        visitor.close();
    }
}

// Returns "group NAME" (KSPAN_GROUP_PREFIX) for a c10d::ProcessGroup, and nothing for any other input. Its
// header would double the time to compile this file, and builds without torch.distributed lack the class.
std::string group_text(const c10::IValue &input)
{
    using GetName = const std::string &(*)(const void *group);
    static const auto get_name = [] {
        void *torch = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
        const char *symbol = _GLIBCXX_USE_CXX11_ABI ? "_ZNK4c10d12ProcessGroup12getGroupNameB5cxx11Ev"
                                                    : "_ZNK4c10d12ProcessGroup12getGroupNameEv";
        return reinterpret_cast<GetName>(torch ? dlsym(torch, symbol) : nullptr);
    }();
    if (!get_name || !input.isObject() ||
        input.toObjectRef().name() != "__torch__.torch.classes.c10d.ProcessGroup")
        return "";
    try {
        return "group " + get_name(input.toObjectRef().getSlot(0).toCapsule().get());
    } catch (const std::exception &) { // A group without a backend has no name.
        return "";
    }
}

std::string values_text(Inputs inputs)
{
    Text all{"["};
    for (const c10::IValue &input : inputs) {
        Text value{group_text(input)};
        visit_value(value, input);
        all.separate();
        all.text += '"' + value.text + '"';
    }
    return all.text + ']';
}

// A list of tensors has the type of its first.
std::string types_text(Inputs inputs)
{
    Text all{"["};
    for (const c10::IValue &input : inputs) {
        bool is_list = input.isList() && !input.toListRef().empty();
        const c10::TensorImpl *tensor = tensor_of(is_list ? input.toListRef()[0] : input);
        all.separate();
        all.text +=
            '"' + (tensor && tensor->dtype_initialized() ? std::string(tensor->dtype().name()) : "") + '"';
    }
    return all.text + ']';
}

std::string strides_text(Inputs inputs)
{
    Text all{"["};
    for (const c10::IValue &input : inputs) {
        all.open();
        if (const c10::TensorImpl *tensor = tensor_of(input); tensor && PlainSizes::has_strides(tensor))
            for (int64_t stride : tensor->strides())
                all.number(stride);
        all.close();
    }
    return all.text + ']';
}

bool needs_values(const char *name, Inputs inputs)
{
    return inputs.size() >= 2 && (std::strncmp(name, "c10d::", std::strlen("c10d::")) == 0 ||
                                  (inputs[0].isTensor() && kernspan_framework_needs_values(name)));
}

uint32_t define(uint64_t key, const char *name, Inputs inputs, uint32_t flags)
{
    Text shapes;
    if (!inputs.empty())
        visit_shapes(shapes, inputs);
    std::string values = needs_values(name, inputs) ? values_text(inputs) : "";
    int64_t work[] = {-1, -1};
    if (Formula formula = user_formula.load())
        formula(name, shapes.text.c_str(), work);
    std::string types = inputs.empty() ? "" : types_text(inputs),
                strides = inputs.empty() ? "" : strides_text(inputs);
    KernspanInputs texts{shapes.text.c_str(), values.c_str(), types.c_str(), strides.c_str()};
    return kernspan_framework_define_signature(key, 0, flags, work[0], work[1], name, &texts);
}

uint32_t signature_of(const char *name, Inputs inputs, uint32_t flags)
{
    Hash hash{formula_version.load(std::memory_order_relaxed) << 1 | flags};
    __builtin_prefetch(name);
    visit_shapes(hash, inputs);
    hash.text(name, std::strlen(name));
    hash.number(0);
    // An operator that needs values is never stored under this key. So a hit is final, and the common case
    // skips the string searches of needs_values().
    if (uint32_t known = kernspan_framework_find_signature(hash.state | 1))
        return known;
    if (needs_values(name, inputs)) {
        for (const c10::IValue &input : inputs) {
            visit_value(hash, input);
            std::string group = group_text(input);
            hash.text(group.data(), group.size());
        }
        if (uint32_t known = kernspan_framework_find_signature(hash.state | 1))
            return known;
    }
    if (!inputs.empty() && kernspan_framework_is_crowded())
        return signature_of(name, {}, flags);
    return define(hash.state | 1, name, inputs, flags);
}

// Returns the id that links a forward operator to its backward node. Each thread numbers its autograd nodes
// from 0, so the id includes the forward thread.
uint32_t link_of(const at::RecordFunction &call, bool backward)
{
    if (call.seqNr() < 0)
        return 0;
    uint64_t thread = backward ? call.forwardThreadId() : call.threadId();
    return static_cast<uint32_t>(static_cast<uint64_t>(call.seqNr()) + thread * 0x9e3779b1);
}

// A user's range or an asynchronous operator may end on another thread than the one that opened it. The
// ending thread then posts an Ending to the opening thread's mailbox, and the opening thread closes the
// range.
struct EndedRange {
    EndedRange *next;
};

struct Mailbox {
    std::atomic<EndedRange *> ended_ranges{nullptr};
};

// A mailbox is never freed, because a range may outlive its thread.
thread_local Mailbox *mailbox;

struct CrossThreadContext : at::ObserverContext {
    Mailbox *home;
    EndedRange *token = new EndedRange{};
    explicit CrossThreadContext(Mailbox *opened_at) : home(opened_at)
    {
    }
};

void close_ended(Mailbox &own)
{
    for (EndedRange *ended = own.ended_ranges.exchange(nullptr), *next; ended; ended = next) {
        next = ended->next;
        kernspan_framework_end(ended);
        delete ended;
    }
}

void begin_operator(const void *token, const at::RecordFunction &call)
{
    bool backward = call.scope() == at::RecordScope::BACKWARD_FUNCTION;
    uint32_t signature = kernspan_framework_records_operators()
                             ? signature_of(call.name(), call.inputs(), backward ? BACKWARD_NODE : 0)
                             : 0;
    kernspan_framework_begin_operator(token, signature, link_of(call, backward));
}

// A fake tensor is a subclass whose storage is on the meta device. Operators on it compute nothing.
bool is_fake(const c10::IValue &input)
{
    const c10::TensorImpl *tensor = tensor_of(input);
    return tensor && tensor->key_set().has(c10::DispatchKey::Python) && tensor->unsafe_storage() &&
           tensor->unsafe_storage().device_type() == c10::DeviceType::Meta;
}

std::unique_ptr<at::ObserverContext> begin(const at::RecordFunction &call)
{
    // end() is still called for a skipped operator, but the recorder ignores an end that has no begin.
    if ((has_compiled.load(std::memory_order_relaxed) && compiling) ||
        (!call.inputs().empty() && is_fake(call.inputs()[0])))
        return nullptr;
    bool is_range = call.scope() == at::RecordScope::USER_SCOPE;
    if (!is_range && !call.isAsync()) {
        begin_operator(&call, call);
        return nullptr;
    }
    if (!mailbox)
        mailbox = new Mailbox;
    close_ended(*mailbox);
    auto context = std::make_unique<CrossThreadContext>(mailbox);
    if (is_range)
        kernspan_framework_begin_range(context->token, RANGE, call.name());
    else
        begin_operator(context->token, call);
    return context;
}

void end(const at::RecordFunction &call, at::ObserverContext *context)
{
    if (!context) {
        kernspan_framework_end(&call);
        return;
    }
    auto *moved = static_cast<CrossThreadContext *>(context);
    moved->token->next = moved->home->ended_ranges.load();
    while (!moved->home->ended_ranges.compare_exchange_weak(moved->token->next, moved->token)) {
    }
    if (mailbox)
        close_ended(*mailbox);
}
} // namespace

extern "C" __attribute__((visibility("default"))) void kernspan_adapter_start()
{
    // The autograd thread rebuilds the callback list of each scope twice per node, so fewer scopes are
    // faster. The scopes that are left out are used only by PyTorch's mobile builds.
    using Scope = at::RecordScope;
    at::addGlobalCallback(
        at::RecordFunctionCallback(begin, end)
            .needsInputs(true)
            .scopes({Scope::FUNCTION, Scope::BACKWARD_FUNCTION, Scope::TORCHSCRIPT_FUNCTION,
                     Scope::USER_SCOPE, Scope::STATIC_RUNTIME_OP, Scope::STATIC_RUNTIME_MODEL}));
}

extern "C" __attribute__((visibility("default"))) void kernspan_adapter_set_compiling(int now)
{
    has_compiled = true;
    compiling = now;
}

// Sets the user's formula. formula_version is part of every key, so operators that were seen before get new
// signatures.
extern "C" __attribute__((visibility("default"))) void kernspan_adapter_use_formula(Formula formula)
{
    user_formula = formula;
    formula_version++;
}
