#include <atomic>
#include <mutex>
#include <utility>

#include "ge/evaluate.h"
#include "ge/failure.h"
#include "ge/ge_api.h"
#include "ge/node.h"
#include "ge/program.h"

namespace ge {
namespace {

using detail::fail;
using detail::Program;

std::atomic<bool> initialized = false;

template <typename Body>
Status guard_session(std::string_view entry_point, const Body& body) {
  if (initialized) return detail::guard(entry_point, body);
  detail::set_error(entry_point, "GEInitialize has not been called");
  return GE_CLI_GE_NOT_INITIALIZED;
}

}  // namespace

Status GEInitialize(const std::map<AscendString, AscendString>&) {
  initialized = true;
  return SUCCESS;
}

Status GEInitialize(const std::map<std::string, std::string>&) {
  return GEInitialize(std::map<AscendString, AscendString>());
}

Status GEFinalize() {
  initialized = false;
  return SUCCESS;
}

class Session::Graphs {
 public:
  void add(std::uint32_t id, const Graph& graph) {
    if (!graph.IsValid()) fail("the graph is empty");
    Entry entry;
    try {
      entry.program = std::make_shared<Program>(detail::compile(detail::Access::state(graph)));
    } catch (const std::runtime_error& error) {
      entry.fault = error.what();
    }
    const std::lock_guard lock(mutex_);
    if (!entries_.try_emplace(id, std::move(entry)).second) fail("graph ", id, " exists already");
  }

  void remove(std::uint32_t id) {
    const std::lock_guard lock(mutex_);
    if (entries_.erase(id) == 0) fail("there is no graph ", id);
  }

  /// The program outlives its removal, so a run needs no lock.
  std::shared_ptr<const Program> program(std::uint32_t id) {
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(id);
    if (found == entries_.end()) fail("there is no graph ", id);
    if (!found->second.program) fail(found->second.fault);
    return found->second.program;
  }

 private:
  /// A program, or the reason why the graph gave none.
  struct Entry {
    std::shared_ptr<const Program> program;
    std::string fault;
  };

  std::mutex mutex_;
  std::map<std::uint32_t, Entry> entries_;
};

Session::Session(const std::map<AscendString, AscendString>&)
    : graphs_(std::make_unique<Graphs>()) {}

Session::Session(const std::map<std::string, std::string>&) : graphs_(std::make_unique<Graphs>()) {}

Session::~Session() = default;

Status Session::AddGraph(std::uint32_t id, const Graph& graph) {
  return guard_session("AddGraph", [&] { graphs_->add(id, graph); });
}

Status Session::AddGraph(std::uint32_t id, const Graph& graph,
                         const std::map<AscendString, AscendString>&) {
  return AddGraph(id, graph);
}

Status Session::AddGraph(std::uint32_t id, const Graph& graph,
                         const std::map<std::string, std::string>&) {
  return AddGraph(id, graph);
}

Status Session::AddGraphWithCopy(std::uint32_t id, const Graph& graph,
                                 const std::map<AscendString, AscendString>&) {
  return AddGraph(id, graph);
}

Status Session::RemoveGraph(std::uint32_t id) {
  return guard_session("RemoveGraph", [&] { graphs_->remove(id); });
}

Status Session::BuildGraph(std::uint32_t id, const std::vector<Tensor>& inputs) {
  return guard_session("BuildGraph", [&] { detail::check(*graphs_->program(id), inputs); });
}

Status Session::RunGraph(std::uint32_t id, const std::vector<Tensor>& inputs,
                         std::vector<Tensor>& outputs) {
  return guard_session("RunGraph", [&] { outputs = detail::run(*graphs_->program(id), inputs); });
}

}  // namespace ge
