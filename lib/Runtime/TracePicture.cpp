//===- TracePicture.cpp - A trace, as an SVG image ------------------------===//
//
// Each step is a row: arcs from the steps that feed it, a bar of the memory in
// use, and its title.
//
//===----------------------------------------------------------------------===//

#include "fuser/Runtime/Budget.h"
#include "fuser/Runtime/Trace.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <ranges>

namespace fuser {
namespace {

constexpr size_t rowHeight = 18, arcsWidth = 160, barsWidth = 240,
                 labelWidth = 90, letterWidth = 7;
/// By kind of step.
constexpr std::array colours{"#2b6cb0", "#2f855a", "#c05621", "#4a5568",
                             "#4a5568", "#805ad5", "#805ad5"};

std::string escapeXml(std::string_view text) {
  std::string escaped;
  for (char c : text)
    if (c == '&' || c == '<' || c == '>')
      escaped += "&#" + std::to_string(c) + ";";
    else
      escaped += c >= 0 && c < ' ' ? ' ' : c;
  return escaped;
}

size_t getMiddle(size_t row) { return row * rowHeight + rowHeight / 2; }

std::string drawArc(size_t from, size_t to) {
  return std::format("<path d='M{0},{1} A{3:.1f},{4} 0 0 0 {0},{2}' "
                     "fill='none' stroke='#a0aec0'/>\n",
                     arcsWidth, getMiddle(from), getMiddle(to),
                     arcsWidth * std::tanh(std::sqrt(to - from) / 8),
                     (to - from) * rowHeight / 2);
}

} // namespace

std::string Trace::draw() const {
  constexpr size_t barsStart = arcsWidth + 10,
                   titlesStart = barsStart + barsWidth + labelWidth;
  size_t longest = 0, peak = std::max<size_t>(peakBytes(), 1);
  for (const TracedStep &step : steps)
    longest = std::max(longest, step.title.size() + 8);

  std::string image = std::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{}' height='{}' "
      "font-family='monospace' font-size='11'>\n"
      "<rect width='100%' height='100%' fill='white'/>\n",
      titlesStart + longest * letterWidth, steps.size() * rowHeight);
  for (auto [row, step] : std::views::enumerate(steps)) {
    for (const TracedStep::Operand &read : step.reads)
      if (read.source)
        image += drawArc(*read.source, row);
    std::string notes(std::from_range,
                      step.notes |
                          std::views::join_with(std::string_view("; ")));
    size_t y = getMiddle(row), length = barsWidth * step.liveBytes / peak;
    auto drawText = [&](size_t x, std::string_view text) {
      return std::format("<text x='{}' y='{}'>{}</text>", x, y + 4,
                         escapeXml(text));
    };
    image += std::format(
        "<g fill='{}' opacity='{}'><title>{}</title><circle cx='{}' cy='{}' "
        "r='4'/>"
        "<rect x='{}' y='{}' width='{}' height='12'/>{}{}</g>\n",
        colours[std::to_underlying(step.kind)], step.isRecomputed ? 0.55 : 1,
        escapeXml(notes), arcsWidth, y, barsStart, y - 6, length,
        drawText(barsStart + length + 5, describeBytes(step.liveBytes)),
        drawText(titlesStart, std::format("{}. {}", row + 1, step.title)));
  }
  return image + "</svg>\n";
}

} // namespace fuser
