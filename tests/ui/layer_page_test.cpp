#include "tests/ui/support/driver.h"
#include "ui/pictures/layer/layer_picture.h"

using namespace shardscope;
using namespace shardscope::test;

namespace {

/// The item of a step in the page's forward pass.
Index itemOf(Driver& user, const std::string& key)
{
    const Viewpoint& viewpoint = user.document().viewpoint();
    const auto model = std::make_shared<const TrainedModel>(requestedModel(viewpoint.training, nullptr));
    const auto step = std::make_shared<const DrawnStep>(model, setupFor(*model, viewpoint.training));
    return DrawnLayer(step, std::nullopt, false).stepWithKey(key).value();
}

Index rowsWith(Driver& user, const std::string& words)
{
    const Table table = user.workspace().currentPage().table().value();
    Index count = 0;
    for (Index row = 0; row < table.count; ++row)
        count += table.cells(row)[1].starts_with(words) ? 1 : 0;
    return count;
}

} // namespace

class LayerPageTest : public QObject {
    Q_OBJECT

private slots:
    void theFieldsChangeTheLayer()
    {
        Driver user;
        user.trigger("Layer");
        QCOMPARE(rowsWith(user, "Reduce-scatter"), 2);
        user.click("Sequence parallel");
        QCOMPARE(rowsWith(user, "Reduce-scatter"), 0);
        QCOMPARE(rowsWith(user, "All-reduce"), 2);
        user.press(Qt::Key_Z, Qt::ControlModifier);
        QCOMPARE(rowsWith(user, "All-reduce"), 0);
    }

    void eachPartOpensOnItsOwnPage()
    {
        Driver user;
        for (const auto& [key, button, page] : {std::tuple("attention/q-k-v", "Open the step", "multiply"),
                                                {"mlp/reduce-scatter", "Open the step", "redistribute"},
                                                {"mlp/down", "Open the weight", "layout"}}) {
            user.trigger("Layer");
            user.pick("Layer", itemOf(user, key));
            QCOMPARE(user.document().viewpoint().mark, key);
            user.click(button);
            QCOMPARE(user.workspace().currentKind().name, page);
            QVERIFY(!user.workspace().figure(0).trouble());
        }
        // Qwen3-32B's MLP has 25,600 units and 5,120 features.
        QVERIFY(user.document().shownTensor().tensor.shape == Shape({25600, 5120}));
    }

    void aSceneKeepsThePassAndTheStep()
    {
        Driver user;
        user.trigger("Layer");
        user.document().changeViewpoint([](Viewpoint& viewpoint) {
            viewpoint.backward = true;
            viewpoint.layer = 3;
            viewpoint.mark = "mlp/swiglu";
        });
        user.settle();
        const Scene scene = parseScene(sceneText(user.workspace().capture()()));
        QVERIFY(scene.slides.front().viewpoint == user.document().viewpoint());
    }

    void everyStepHasAPlaceOfItsOwn()
    {
        const auto model = std::make_shared<const TrainedModel>(namedModel("deepseek-v3"));
        const TrainingRequest request{.degrees = "dp=4, tp=4, cp=2, ep=8, etp=2",
                                      .zero = 3,
                                      .sequenceParallel = true,
                                      .recompute = true,
                                      .trainer = "megatron"};
        const auto step = std::make_shared<const DrawnStep>(model, setupFor(*model, request));
        const View view{.frame = {0, 0, 1230, 320}};
        for (const bool backward : {false, true}) {
            const auto layer = std::make_shared<const DrawnLayer>(step, std::nullopt, backward);
            const LayerPicture picture(layer);
            for (Index item = 0; item < std::ssize(layer->steps()); ++item) {
                const QRectF box = picture.locate(item, view).value();
                QVERIFY(view.frame.contains(box));
                QCOMPARE(picture.hitTest(box.center(), view).item.value_or(-1), item);
            }
        }
    }
};

QTEST_MAIN(LayerPageTest)
#include "layer_page_test.moc"
