// Builds the filters' tables, and chooses their kernels.
#include "kernels/gpu/dsp.h"

#include "kernels/core/overlap.h"
#include "kernels/fft/fft.h"
#include "kernels/gpu/dsp_kernels.h"

namespace kernels::gpu {
namespace {

using namespace filters;

/// What two levels of a chain reach. It also keeps an FIR filter's indexes within 31 bits.
constexpr int64_t kMostSamples = int64_t{kBiquadTile} * kBiquadThreads * kBiquadThreads;

template <class T>
void fill_tables(SectionTables<T>& tables, const dsp::Section<T>& section) {
  tables.section = section;
  std::array<dsp::Wide, 2> state{};
  for (int sample = kBiquadRun - 1; sample >= 0; --sample) {
    section.step(dsp::Wide{sample == kBiquadRun - 1 ? 1.0 : 0.0}, state[0], state[1]);
    std::ranges::copy(state, tables.responses[sample]);
  }
  const std::span one(&section, 1);
  dsp::StateMatrix unit(one, kBiquadRun);
  for (auto& level : tables.leaps) {
    dsp::StateMatrix power(one, 0);
    for (auto& entries : level) {
      std::vector<T> rows;
      power.append_to(rows);
      std::ranges::copy(rows, entries);
      power = power * unit;
    }
    unit = power;
  }
}

}  // namespace

template <class T>
struct Biquads<T>::State {
  Plan memory;
  BiquadJob<T> job{};
  int64_t most_samples;

  State(std::span<const T> sos, int64_t channels, int64_t block) {
    const std::vector<dsp::Section<T>> sections = dsp::sections_of(sos);
    require(channels >= 1 && channels <= 1 << 30, "biquad: channels is ", channels,
            "; it must be from 1 to 2^30");
    require(block >= 1, "biquad: block is ", block, "; it must be 1 or more");
    most_samples = round_up(std::min(block, kMostSamples), kBiquadTile);
    std::vector<SectionTables<T>> tables(sections.size());
    for (size_t index = 0; index < sections.size(); ++index)
      fill_tables(tables[index], sections[index]);
    job.channels = Divisor(channels);
    job.sections = static_cast<int>(sections.size());
    job.tables = memory.table(tables);
    job.state = memory.zeros<T>(2 * channels * job.sections);
    job.chains = Chains(memory, channels * job.sections, most_samples / kBiquadTile, kBiquadThreads,
                        2 * sizeof(T));
  }
};

template <class T>
Biquads<T>::Biquads(std::span<const T> sos, int64_t channels, int64_t block)
    : state_(detail::make_opaque<State>(sos, channels, block)) {}

template <class T>
void Biquads<T>::operator()(const T* in, T* out, int64_t samples, int64_t stride, Stream stream) {
  BiquadJob<T> job = state_->job;
  require(samples >= 0 && (stride >= samples || job.channels.value() == 1), "biquad: samples is ",
          samples, " and stride is ", stride);
  job.stride = stride;
  for (int64_t done = 0; done < samples; done += job.samples) {
    job.in = in + done;
    job.out = out + done;
    job.samples = static_cast<int>(std::min(samples - done, state_->most_samples));
    launch_biquads(job, stream);
  }
}

template <class T>
void Biquads<T>::reset(Stream stream) {
  const BiquadJob<T>& job = state_->job;
  enqueue_fill(job.state, 0, 2 * sizeof(T) * job.channels.value() * job.sections, stream);
}

template <class T>
struct Fir<T>::State {
  Plan memory;
  Signal<T> signal{};
  /// One of them is used.
  DirectFirJob<T> direct{};
  SpectralFirJob<T> spectral{};

  State(std::span<const T> taps, int64_t block, const DeviceInfo& device) {
    const int64_t count = std::ssize(taps);
    require(count >= 1 && count <= kMostSamples, "fir: there are ", count,
            " taps; there must be from 1 to 2^28");
    require(block >= 1, "fir: block is ", block, "; it must be 1 or more");
    block = std::min(block, kMostSamples);
    signal.kept = static_cast<int>(count - 1);
    signal.history = memory.zeros<T>(signal.kept);
    signal.counter = memory.zeros<unsigned>(1);

    // A tile no longer than spreads the block over the device, while each way has taps to take.
    direct.runs = static_cast<int>(ceil_div(count, kFirRun<T>));
    direct.column_bits =
        std::clamp(bits_for(block / (kFirRun<T> * 2 * device.multiprocessors)),
                   std::max(3, bits_for(kFirThreads / std::min(direct.runs, kFirThreads))),
                   bits_for(kFirThreads));
    spectral.length = std::min({4096, fourier::most_points<T>(device),
                                std::max(1024, 4 << bits_for(std::min<int64_t>(count, 4096)))});
    spectral.parts = static_cast<int>(ceil_div(count, spectral.length / 2));
    spectral.part_taps = static_cast<int>(ceil_div(count, spectral.parts));

    // In cycles of a multiprocessor that issues 128 threads' instructions in each. A direct sum
    // has 1.3 instructions for each product, and a transform there and back 170 for each point, but
    // takes 7000 cycles even if it has the multiprocessor to itself.
    const auto rounds = [&](int64_t each) {
      return ceil_div(ceil_div(block, each), device.multiprocessors);
    };
    const int64_t tile = kFirRun<T> << direct.column_bits;
    const double summed = 1.3 / 128 * static_cast<double>(rounds(tile) * tile * count);
    const double transformed =
        spectral.parts *
        std::max(7000.0, 170.0 / 128 * spectral.length *
                             rounds(2 * (spectral.length - spectral.part_taps + 1)));
    summed <= transformed ? plan_direct(taps) : plan_spectral(taps);
  }

  void plan_direct(std::span<const T> taps) {
    std::vector<T> reversed(direct.runs * kFirRun<T>);
    std::ranges::copy(taps, reversed.rbegin());
    direct.reversed = memory.table(reversed);
  }

  void plan_spectral(std::span<const T> taps) {
    const int64_t length = spectral.length;
    std::vector<std::complex<double>> parts(spectral.parts * length);
    for (int64_t tap = 0; tap < std::ssize(taps); ++tap)
      parts[tap / spectral.part_taps * length + tap % spectral.part_taps] =
          taps[tap] / static_cast<double>(length);
    std::vector<std::complex<double>> bins(parts.size());
    // Of real taps, the inverse transform is the forward one's conjugate.
    Fft<double>({length}, FftKind::inverse, spectral.parts, {.threads = 1})(parts, bins);
    std::vector<fourier::Complex<T>> filters(bins.size());
    std::ranges::transform(bins, filters.begin(), [](std::complex<double> bin) {
      return fourier::Complex<T>{static_cast<T>(bin.real()), static_cast<T>(bin.imag())};
    });
    spectral.filters = memory.table(filters);
    spectral.twiddles = memory.table(fourier::twiddles<T>(fourier::power_radices(length)));
  }
};

template <class T>
Fir<T>::Fir(std::span<const T> taps, int64_t block, const DeviceInfo& device)
    : state_(detail::make_opaque<State>(taps, block, device)) {}

template <class T>
void Fir<T>::operator()(const T* in, T* out, int64_t samples, Stream stream) {
  require(samples >= 0, "fir: samples is ", samples);
  require(!overlap(std::span(in, samples), std::span(out, samples)), "fir: in and out overlap");
  Signal<T> signal = state_->signal;
  for (int64_t done = 0; done < samples; done += signal.samples) {
    signal.in = in + done;
    signal.out = out + done;
    signal.samples = static_cast<int>(std::min(samples - done, kMostSamples));
    state_->direct.signal = state_->spectral.signal = signal;
    if (state_->direct.reversed != nullptr) {
      launch_direct_fir(state_->direct, stream);
    } else {
      launch_spectral_fir(state_->spectral, stream);
    }
  }
}

template <class T>
void Fir<T>::reset(Stream stream) {
  enqueue_fill(state_->signal.history, 0, state_->signal.kept * sizeof(T), stream);
}

template <class T>
std::string Fir<T>::algorithm() const {
  const SpectralFirJob<T>& job = state_->spectral;
  if (job.filters == nullptr) return "direct";
  return "overlap-save " + std::to_string(job.length) +
         (job.parts > 1 ? " in " + std::to_string(job.parts) + " parts" : "");
}

template class Biquads<float>;
template class Biquads<double>;
template class Fir<float>;
template class Fir<double>;

}  // namespace kernels::gpu
