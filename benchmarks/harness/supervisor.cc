#include "benchmarks/harness/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <format>
#include <system_error>

#include "benchmarks/harness/channel.h"
#include "benchmarks/harness/text.h"

namespace bench {
namespace {

constexpr std::array kInterrupts = {SIGINT, SIGTERM, SIGHUP};
volatile std::sig_atomic_t interrupt = 0;

void expect_success(bool success, const char* what) {
  if (!success) throw std::system_error(errno, std::generic_category(), what);
}

/// What the child is doing, in memory that outlives it. Writing there wakes no one.
struct Position {
  int64_t case_index = -1;
  std::array<char, 256> backend{};
};

/// A child at work, killed and reaped at the latest when this goes.
class Child {
 public:
  Child(const Job& job, const Resume& resume, Position& position) {
    std::array<int, 2> ends{};
    expect_success(pipe2(ends.data(), O_CLOEXEC) == 0, "pipe");
    std::fflush(nullptr);
    position = {};
    id_ = fork();
    expect_success(id_ >= 0, "fork");
    close(ends[id_ == 0 ? 0 : 1]);
    if (id_ == 0) serve(job, resume, position, ends[1]);
    descriptor_ = ends[0];
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (id_ > 0) reap();
    close(descriptor_);
  }

  int descriptor() const { return descriptor_; }

  /// How it ended.
  std::string stop() {
    const int status = reap();
    if (WIFSIGNALED(status))
      return std::format("crashed with signal {} ({})", WTERMSIG(status),
                         strsignal(WTERMSIG(status)));
    return std::format("ended the process with status {}", WEXITSTATUS(status));
  }

 private:
  int reap() {
    kill(id_, SIGKILL);
    int status = 0;
    while (waitpid(id_, &status, 0) < 0 && errno == EINTR) {
    }
    id_ = 0;
    return status;
  }

  // NOLINTNEXTLINE(bugprone-exception-escape): it must end the child, not unwind into the parent
  [[noreturn]] static void serve(const Job& job, const Resume& resume, Position& position,
                                 int descriptor) noexcept {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    // The supervisor gets these too, and stops us.
    for (const int signal : kInterrupts) std::signal(signal, SIG_IGN);
    // What a library prints must not land among the results.
    dup2(STDERR_FILENO, STDOUT_FILENO);
    ChannelWriter channel(descriptor);
    std::string usage_error;
    try {
      work(job, resume, channel, [&](int64_t case_index, const std::string& backend) {
        position.case_index = case_index;
        position.backend[backend.copy(position.backend.data(), position.backend.size() - 1)] = '\0';
      });
    } catch (const UsageError& error) {
      usage_error = error.what();
    }
    std::fflush(nullptr);
    channel.close(usage_error);
    _exit(0);
  }

  pid_t id_ = 0;
  int descriptor_ = -1;
};

/// Follows the children's progress, and hides their restarts from the listener.
class Supervisor : public Listener {
 public:
  Supervisor(const Job& job, Listener& listener) : job_(job), listener_(listener) {
    void* shared =
        mmap(nullptr, sizeof(Position), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    expect_success(shared != MAP_FAILED, "mmap");
    position_ = {new (shared) Position, [](Position* memory) { munmap(memory, sizeof(Position)); }};
  }

  int run() {
    while (true) {
      Child child(job_, resume_, *position_);
      ChannelReader channel(child.descriptor(), *this);
      pollfd waiting{child.descriptor(), POLLIN, 0};
      // The time-out covers a signal that lands just before the call.
      while (interrupt == 0 && !channel.closed() &&
             (poll(&waiting, 1, 1000) <= 0 || channel.receive())) {
      }
      const std::string ending = child.stop();
      while (poll(&waiting, 1, 0) > 0 && channel.receive()) {
      }
      if (channel.closed()) return 0;
      if (interrupt != 0) {
        note_interrupt();
        return interrupt;
      }
      note_crash(ending);
    }
  }

  void opened(const std::map<std::string, BackendReport>& backends) override {
    if (!started_) listener_.opened(backends);
  }

  void lined_up(const Agenda& agenda) override {
    if (!started_) listener_.lined_up(agenda);
  }

  void measured(const std::map<std::string, Ceilings>& ceilings) override {
    resume_.ceilings = ceilings;
    if (!started_) listener_.measured(ceilings);
    started_ = true;
  }

  void finished(const CaseResult& result) override {
    while (job_.cases[resume_.next_case++].name != result.name) {
    }
    resume_.crashed_rows.clear();
    listener_.finished(result);
  }

 private:
  bool in_unfinished_case() const {
    return position_->case_index >= static_cast<int64_t>(resume_.next_case);
  }

  void note_interrupt() {
    if (!in_unfinished_case()) return;
    CaseResult result = empty_result(job_.cases[position_->case_index]);
    result.rows.push_back({position_->backend.data(), Status::failed, "interrupted"});
    listener_.finished(result);
  }

  void note_crash(const std::string& ending) {
    const std::string backend = position_->backend.data();
    bool is_new = false;
    if (in_unfinished_case()) {
      resume_.next_case = position_->case_index;
      is_new = resume_.crashed_rows
                   .emplace(backend, backend.empty() ? "the inputs or reference " + ending : ending)
                   .second;
    } else if (!backend.empty()) {
      is_new = resume_.broken_backends.emplace(backend, ending).second;
    }
    if (!is_new) throw std::runtime_error("the measuring process " + ending);
  }

  const Job& job_;
  Listener& listener_;
  std::shared_ptr<Position> position_;
  Resume resume_;
  bool started_ = false;
};

}  // namespace

int supervise(const Job& job, Listener& listener) {
  for (const int signal : kInterrupts) {
    // Under nohup, a hang-up stays ignored.
    if (std::signal(signal, [](int number) { interrupt = number; }) == SIG_IGN && signal == SIGHUP)
      std::signal(signal, SIG_IGN);
  }
  return Supervisor(job, listener).run();
}

}  // namespace bench
