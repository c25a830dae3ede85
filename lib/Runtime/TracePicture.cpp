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

void drawArc(std::ostream &image, size_t from, size_t to) {
  double reach = arcsWidth * std::tanh(std::sqrt(to - from) / 8);
  image << "<path d='M" << arcsWidth << ',' << getMiddle(from) << " A" << reach
        << ',' << (to - from) * rowHeight / 2 << " 0 0 0 " << arcsWidth << ','
        << getMiddle(to) << "' fill='none' stroke='#a0aec0'/>\n";
}

} // namespace

std::string Trace::draw() const {
  constexpr size_t barsStart = arcsWidth + 10,
                   titlesStart = barsStart + barsWidth + labelWidth;
  size_t longest = 0, peak = std::max<size_t>(peakBytes(), 1);
  for (const TracedStep &step : steps)
    longest = std::max(longest, step.title.size() + 8);

  std::ostringstream image;
  image.imbue(std::locale::classic());
  image << "<svg xmlns='http://www.w3.org/2000/svg' width='"
        << titlesStart + longest * letterWidth << "' height='"
        << steps.size() * rowHeight
        << "' font-family='monospace' font-size='11'>\n"
           "<rect width='100%' height='100%' fill='white'/>\n";
  for (size_t row = 0; row < steps.size(); ++row) {
    const TracedStep &step = steps[row];
    for (const TracedStep::Operand &read : step.reads)
      if (read.source)
        drawArc(image, *read.source, row);
    size_t y = getMiddle(row), length = barsWidth * step.liveBytes / peak;
    image << "<g fill='" << colours[static_cast<size_t>(step.kind)]
          << "' opacity='" << (step.isRecomputed ? 0.55 : 1) << "'><title>";
    for (const std::string &note : step.notes)
      image << escapeXml(note) << '\n';
    image << "</title><circle cx='" << arcsWidth << "' cy='" << y
          << "' r='4'/><rect x='" << barsStart << "' y='" << y - 6
          << "' width='" << length << "' height='12'/><text x='"
          << barsStart + length + 5 << "' y='" << y + 4 << "'>"
          << describeBytes(step.liveBytes) << "</text><text x='" << titlesStart
          << "' y='" << y + 4 << "'>" << row + 1 << ". "
          << escapeXml(step.title) << "</text></g>\n";
  }
  image << "</svg>\n";
  return std::move(image).str();
}

} // namespace fuser
