#pragma once

#include <string>
#include <vector>

namespace shardscope {

/// An explanation for the inspector or the terminal, from top to bottom. All text is plain.
struct Facts {
    enum class Kind { Value, Code, Heading, Paragraph, Warning };
    struct Item {
        Kind kind = Kind::Paragraph;
        std::string text;
        /// Only a value has a label.
        std::string label;
    };

    std::string title;
    /// A few words beside the title.
    std::string aside;
    std::vector<Item> items;

    Facts& value(std::string label, std::string text) { return add({Kind::Value, std::move(text), std::move(label)}); }
    /// One line in a fixed-width font.
    Facts& code(std::string line) { return add({Kind::Code, std::move(line)}); }
    /// Starts a section.
    Facts& heading(std::string text) { return add({Kind::Heading, std::move(text)}); }
    Facts& paragraph(std::string text) { return add({Kind::Paragraph, std::move(text)}); }
    Facts& warning(std::string text) { return add({Kind::Warning, std::move(text)}); }

private:
    Facts& add(Item item)
    {
        items.push_back(std::move(item));
        return *this;
    }
};

} // namespace shardscope
