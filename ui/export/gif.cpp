#include "ui/export/gif.h"

#include <gif_lib.h>

#include <algorithm>
#include <array>
#include <memory>
#include <span>
#include <unordered_map>

namespace shardscope {
namespace {

int distance(QRgb a, QRgb b)
{
    return std::abs(qRed(a) - qRed(b)) + std::abs(qGreen(a) - qGreen(b)) + std::abs(qBlue(a) - qBlue(b));
}

/// The commonest colours, so that flat areas stay exact; the rarer a colour, the further it must be from those taken.
QList<QRgb> paletteOf(const QImage& image)
{
    std::unordered_map<QRgb, int> counts;
    for (int y = 0; y < image.height(); ++y) {
        const std::span line(reinterpret_cast<const QRgb*>(image.constScanLine(y)), image.width());
        for (auto run = line.begin(); run != line.end();) {
            const auto end = std::find_if(run, line.end(), [&](QRgb colour) { return colour != *run; });
            counts[*run] += static_cast<int>(end - run);
            run = end;
        }
    }
    std::vector<std::pair<int, QRgb>> ranked;
    ranked.reserve(counts.size());
    for (const auto& [colour, count] : counts)
        ranked.emplace_back(count, colour);
    std::ranges::sort(ranked, std::greater());
    QList<QRgb> palette;
    for (const auto& entry : ranked) {
        const auto apart = static_cast<int>(palette.size() / 8);
        if (palette.size() < 256
            && std::ranges::all_of(palette, [&](QRgb taken) { return distance(taken, entry.second) > apart; }))
            palette << entry.second;
    }
    return palette;
}

/// At least one pixel, since a frame cannot be empty.
QRect changedPart(const QImage& before, const QImage& after)
{
    if (before.isNull())
        return after.rect();
    QRect changed;
    for (int y = 0; y < after.height(); ++y) {
        const std::span old(reinterpret_cast<const QRgb*>(before.constScanLine(y)), after.width());
        const std::span line(reinterpret_cast<const QRgb*>(after.constScanLine(y)), after.width());
        const auto first = static_cast<int>(std::ranges::mismatch(line, old).in1 - line.begin());
        const auto last = static_cast<int>(line.rend() - std::mismatch(line.rbegin(), line.rend(), old.rbegin()).first);
        if (first < last)
            changed |= QRect(first, y, last - first, 1);
    }
    return changed.isEmpty() ? QRect(0, 0, 1, 1) : changed;
}

void putFrame(GifFileType* gif, const QImage& image, const QRect& part, int delay)
{
    const QImage piece = image.copy(part);
    const QList<QRgb> palette = paletteOf(piece);
    QImage indexed = piece.convertToFormat(QImage::Format_Indexed8, palette, Qt::ThresholdDither);
    std::array<GifColorType, 256> colours{};
    std::ranges::transform(palette, colours.begin(), [](QRgb colour) {
        return GifColorType{static_cast<GifByteType>(qRed(colour)), static_cast<GifByteType>(qGreen(colour)),
                            static_cast<GifByteType>(qBlue(colour))};
    });
    const ColorMapObject map{.ColorCount = 256, .BitsPerPixel = 8, .SortFlag = false, .Colors = colours.data()};
    const GraphicsControlBlock control{.DisposalMode = DISPOSE_DO_NOT,
                                       .UserInputFlag = false,
                                       .DelayTime = delay,
                                       .TransparentColor = NO_TRANSPARENT_COLOR};
    std::array<GifByteType, 4> extension{};
    EGifPutExtension(gif, GRAPHICS_EXT_FUNC_CODE, static_cast<int>(EGifGCBToExtension(&control, extension.data())),
                     extension.data());
    EGifPutImageDesc(gif, part.x(), part.y(), part.width(), part.height(), false, &map);
    for (int y = 0; y < part.height(); ++y)
        EGifPutLine(gif, indexed.scanLine(y), part.width());
}

void putHeader(GifFileType* gif, const QSize& size)
{
    EGifSetGifVersion(gif, true);
    EGifPutScreenDesc(gif, size.width(), size.height(), 8, 0, nullptr);
    constexpr std::array<GifByteType, 3> loopForever{1, 0, 0};
    EGifPutExtensionLeader(gif, APPLICATION_EXT_FUNC_CODE);
    EGifPutExtensionBlock(gif, 11, "NETSCAPE2.0");
    EGifPutExtensionBlock(gif, loopForever.size(), loopForever.data());
    EGifPutExtensionTrailer(gif);
}

} // namespace

std::string encodeGif(int frames, const std::function<QImage(int)>& imageOf, const std::function<int(int)>& delayOf,
                      const Progress& progress)
{
    std::string bytes;
    const auto append = [](GifFileType* gif, const GifByteType* data, int length) {
        static_cast<std::string*>(gif->UserData)->append(reinterpret_cast<const char*>(data), length);
        return length;
    };
    const auto close = [](GifFileType* gif) { EGifCloseFile(gif, nullptr); };
    std::unique_ptr<GifFileType, decltype(close)> gif(EGifOpen(&bytes, append, nullptr), close);
    if (!gif)
        throw std::bad_alloc();
    QImage before;
    for (int frame = 0; frame < frames; ++frame) {
        progress.report("Drawing frames", frame, frames);
        const QImage image = imageOf(frame);
        if (frame == 0)
            putHeader(gif.get(), image.size());
        putFrame(gif.get(), image, changedPart(before, image), delayOf(frame));
        before = image;
    }
    gif.reset();
    return bytes;
}

} // namespace shardscope
