//===- Timeline.cpp - From a log of events to Perfetto and SVG ------------===//

#include "Svg.h"

#include "tirx/Inspect/Trace.h"

#include <bit>
#include <cstring>
#include <map>

namespace tirx::inspect {

using Kind = TraceSite::Kind;
using Events = std::vector<TraceEvent>;

/// A kernel that writes out of bounds may have spoilt the log.
static Events readEvents(const TracePlan &plan, std::span<const uint8_t> log,
                         int64_t cta, int64_t warp) {
  Events events(plan.eventsPerWarp);
  size_t bytes = events.size() * sizeof(TraceEvent);
  std::memcpy(events.data(), &log[(cta * plan.warps + warp) * bytes], bytes);
  auto isEnd = [&](const TraceEvent &event) {
    return event.site == 0 || event.site > plan.sites.size();
  };
  events.erase(llvm::find_if(events, isEnd), events.end());
  return events;
}

/// Matches starts with ends; what is still open ends with the last event. The
/// clock has 32 bits, so time advances by differences.
static std::vector<Span> findSpans(const TracePlan &plan, const Events &events,
                                   uint32_t origin) {
  std::vector<Span> spans;
  // Indices of open spans by token. Those of a push have none.
  std::map<std::optional<uint32_t>, std::vector<size_t>> open;
  int64_t now = 0;
  for (const TraceEvent &event : events) {
    now += event.clock - std::exchange(origin, event.clock);
    const TraceSite &site = plan.sites[event.site - 1];
    bool hasToken = site.kind == Kind::Start || site.kind == Kind::End;
    std::vector<size_t> &stack =
        open[hasToken ? std::optional(event.token) : std::nullopt];
    if (site.kind == Kind::Push || site.kind == Kind::Start) {
      stack.push_back(spans.size());
      spans.push_back({&site, now, now, event.payload});
    } else if (site.kind == Kind::Mark) {
      spans.push_back({&site, now, now, event.payload});
    } else if ((site.kind == Kind::Pop || site.kind == Kind::End) &&
               !stack.empty()) {
      spans[stack.back()].end = now;
      stack.pop_back();
    }
  }
  for (const auto &[token, stack] : open)
    for (size_t index : stack)
      spans[index].end = now;
  return spans;
}

/// Puts each span, in the order of their starts, on the first track where it
/// crosses no other.
static std::vector<std::vector<Span>> nest(const std::vector<Span> &spans) {
  std::vector<std::vector<Span>> tracks;
  std::vector<std::vector<int64_t>> openEnds;
  for (Span span : spans)
    for (size_t track = 0;; ++track) {
      if (track == tracks.size()) {
        tracks.emplace_back();
        openEnds.emplace_back();
      }
      std::vector<int64_t> &ends = openEnds[track];
      while (!ends.empty() && ends.back() <= span.start)
        ends.pop_back();
      if (!ends.empty() && ends.back() < span.end)
        continue;
      span.depth = ends.size();
      ends.push_back(span.end);
      tracks[track].push_back(span);
      break;
    }
  return tracks;
}

/// The earliest of the warps' first readings.
static uint32_t findOrigin(const std::vector<Events> &warps) {
  std::optional<uint32_t> origin;
  for (const Events &events : warps)
    if (!events.empty() &&
        (!origin || static_cast<int32_t>(events.front().clock - *origin) < 0))
      origin = events.front().clock;
  return origin.value_or(0);
}

Timeline::Timeline(const TracePlan &plan, std::span<const uint8_t> log) {
  for (int64_t cta = 0; cta < plan.ctas; ++cta) {
    std::vector<Events> warps(plan.warps);
    for (int64_t warp = 0; warp < plan.warps; ++warp)
      warps[warp] = readEvents(plan, log, cta, warp);
    uint32_t origin = findOrigin(warps);
    for (auto [warp, events] : llvm::enumerate(warps)) {
      if (events.empty())
        continue;
      isTruncated |= std::ssize(events) == plan.eventsPerWarp &&
                     plan.sites[events.back().site - 1].kind != Kind::Leave;
      std::string name = "warp " + std::to_string(warp);
      const auto &roles = plan.sites[events.front().site - 1].warpNames;
      if (warp < roles.size() && !roles[warp].empty())
        name += ": " + roles[warp];
      for (std::vector<Span> &spans : nest(findSpans(plan, events, origin)))
        tracks.push_back({cta, name, std::move(spans)});
    }
  }
}

static std::string getTitle(const TraceSite &site) {
  return asUtf8((site.isWait ? "wait: " : "") + site.name);
}

static void writeSpan(llvm::json::OStream &json, const Span &span) {
  auto writeTime = [&](llvm::StringRef key, int64_t ticks) {
    json.attributeBegin(key);
    json.rawValue(
        llvm::formatv("{0:f3}", static_cast<double>(ticks) / 1e3).str());
    json.attributeEnd();
  };
  const TraceSite &site = *span.site;
  bool isMark = site.kind == Kind::Mark;
  json.attribute("name", getTitle(site));
  json.attribute("cat", site.isWait ? "wait" : "user");
  json.attribute("ph", isMark ? "i" : "X");
  writeTime("ts", span.start);
  if (!isMark)
    writeTime("dur", span.end - span.start);
  json.attributeObject("args", [&] {
    json.attribute("source", asUtf8(site.source));
    const char *key = site.isWait ? "index" : "payload";
    auto real = std::bit_cast<float>(span.payload);
    if (site.payload == TraceSite::Payload::Integer)
      json.attribute(key, static_cast<int32_t>(span.payload));
    else if (site.payload == TraceSite::Payload::Float)
      json.attribute(key, std::isfinite(real) ? llvm::json::Value(real)
                                              : std::to_string(real));
  });
}

static void writeTrack(llvm::json::OStream &json, const Track &track,
                       size_t index) {
  auto writeEvent = [&](llvm::function_ref<void()> writeFields) {
    json.object([&] {
      // Viewers keep process and thread 0 for the idle task.
      json.attribute("pid", track.cta + 1);
      json.attribute("tid", index + 1);
      writeFields();
    });
  };
  auto writeName = [&](llvm::StringRef what, const std::string &name) {
    writeEvent([&] {
      json.attribute("ph", "M");
      json.attribute("name", what);
      json.attributeObject("args", [&] { json.attribute("name", name); });
    });
  };
  writeName("process_name", "CTA " + std::to_string(track.cta));
  writeName("thread_name", track.name);
  for (const Span &span : track.spans)
    writeEvent([&] { writeSpan(json, span); });
}

std::string Timeline::toJson(std::string_view clockUnit) const {
  std::string text;
  llvm::raw_string_ostream stream(text);
  llvm::json::OStream json(stream);
  json.object([&] {
    json.attribute("displayTimeUnit", "ns");
    json.attributeObject("otherData", [&] {
      json.attribute("version", 1);
      json.attribute("nanoseconds_stand_for", llvm::StringRef(clockUnit));
    });
    json.attributeArray("traceEvents", [&] {
      for (size_t index = 0; index < tracks.size(); ++index)
        writeTrack(json, tracks[index], index);
    });
  });
  return text + "\n";
}

/// A round step that divides `duration` into five to ten parts or so.
static int64_t chooseTickStep(int64_t duration) {
  for (int64_t power = 1;; power *= 10)
    for (int64_t factor : {1, 2, 5})
      if (duration <= 10 * power * factor)
        return power * factor;
}

std::string Timeline::toSvg(std::string_view clockUnit) const {
  constexpr double margin = 10;
  constexpr double plotWidth = 900;
  constexpr double barHeight = 13;
  auto labelOf = [](const Track &track) {
    return "CTA " + std::to_string(track.cta) + ", " + track.name;
  };
  int64_t duration = 1;
  double left = 0;
  llvm::StringMap<std::string> colours;
  std::vector<std::string> titles;
  for (const Track &track : tracks) {
    left = std::max(left, Svg::widthOf(labelOf(track)) + 2 * margin);
    for (const Span &span : track.spans) {
      duration = std::max(duration, span.end);
      std::string title = getTitle(*span.site);
      if (colours.try_emplace(title, Svg::colourOf(std::ssize(titles))).second)
        titles.push_back(title);
    }
  }
  auto toX = [&](int64_t time) {
    return left + plotWidth * static_cast<double>(time) /
                      static_cast<double>(duration);
  };

  Svg svg;
  double y = 2 * margin;
  svg.text(left - 2 * margin, y, clockUnit, Svg::Anchor::End);
  for (int64_t time = 0; time <= duration; time += chooseTickStep(duration)) {
    svg.text(toX(time), y, std::to_string(time), Svg::Anchor::Middle);
    svg.box(toX(time), y + 3, 1, 4, "black");
  }
  y += margin;
  for (const Track &track : tracks) {
    svg.text(margin, y + margin, labelOf(track));
    size_t deepest = 0;
    for (const Span &span : track.spans) {
      deepest = std::max(deepest, span.depth);
      double x = toX(span.start);
      double top = y + barHeight * static_cast<double>(span.depth);
      double width = span.site->kind == Kind::Mark ? 1 : toX(span.end) - x;
      std::string title = getTitle(*span.site);
      svg.box(x, top, width, barHeight - 1, colours[title]);
      if (Svg::widthOf(title) + 4 < width)
        svg.text(x + 2, top + margin, title);
    }
    y += barHeight * static_cast<double>(deepest + 1) + margin / 2;
  }
  double x = left;
  y += margin;
  for (const std::string &title : titles) {
    if (x + Svg::widthOf(title) > left + plotWidth) {
      x = left;
      y += barHeight + 2;
    }
    svg.box(x, y, barHeight, barHeight, colours[title]);
    svg.text(x + barHeight + 4, y + margin, title);
    x += Svg::widthOf(title) + barHeight + 2 * margin;
  }
  return svg.str();
}

} // namespace tirx::inspect
