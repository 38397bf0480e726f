#include "ui/pages/page.h"

namespace shardscope {
namespace {

/// The page of a slide that has only words. The window shows its figure instead.
class TextPage : public Page {
public:
    using Page::Page;

    void refresh(Document::Changes) override { setDuration(0); }
    Figure figure(double) const override { return {}; }
    std::optional<Index> rankCount() const override { return std::nullopt; }
};

const bool textRegistered = registerPage({.order = 5,
                                          .name = std::string(textPage),
                                          .title = "Text",
                                          .make = [](Document& document) -> Page* { return new TextPage(document); },
                                          .hasSidebar = false,
                                          .hasTab = false});

} // namespace

} // namespace shardscope
