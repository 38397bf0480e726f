#pragma once

#include "ui/document/bundled.h"
#include "ui/document/lesson.h"

namespace shardscope {

// What the settings remember of the lessons that the user has opened.

struct LessonProgress {
    /// The furthest slide, from 1. It is 0 for a lesson that was never opened.
    Index reached = 0;
    Index slides = 0;

    bool isDone() const { return reached > 0 && reached >= slides; }
};

/// Notes the slide on screen. It does nothing unless the scene is a lesson in a file.
void recordSlide(const Lesson& lesson);
LessonProgress progressOf(const Path& lesson);
/// The lessons outside the course that were opened or saved here and still exist, the latest first.
std::vector<Example> ownLessons();

} // namespace shardscope
