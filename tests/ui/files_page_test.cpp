#include "core/model/file_map.h"
#include "tests/ui/support/driver.h"
#include "ui/pictures/files/files_picture.h"
#include "ui/pictures/files/stored_picture.h"
#include "ui/widgets/table_view.h"

using namespace shardscope;
using namespace shardscope::test;
namespace fs = std::filesystem;

namespace {

Path withoutRankOne(const Scratch& scratch)
{
    fs::copy(dataPath("trainers/zero2/checkpoint"), scratch.path("run"), fs::copy_options::recursive);
    fs::remove(scratch.path("run/global_step1/bf16_zero_pp_rank_1_mp_rank_00_optim_states.pt"));
    return scratch.path("run");
}

std::string lastSlice(Driver& driver)
{
    const Table& rows = driver.find<TableView>("Stored slices").rows();
    return rows.cells(rows.count - 1).front() + ' ' + rows.cells(rows.count - 1).back();
}

} // namespace

class FilesPageTest : public QObject {
    Q_OBJECT

private slots:
    void namesTheLastElementOfARun()
    {
        Driver driver;
        driver.open({dataPath("trainers/zero2/checkpoint")});
        driver.pick("Files", *fileMapOf(*driver.document().source()).find("model.norm.weight"));
        // The hidden size is 7.
        QCOMPARE(driver.find<TableView>("Stored slices").rows().cells(0)[1], "elements 0 to 6");
    }

    void showsALostFileAndOffersTheNarrowWeights()
    {
        Driver driver;
        driver.open({withoutRankOne(driver.scratch())});
        QCOMPARE(driver.document().viewpoint().page, "files");
        driver.pick("Files", *fileMapOf(*driver.document().source()).find("model.norm.weight"));
        QCOMPARE(driver.document().shownTensor().name, "model.norm.weight");
        QCOMPARE(lastSlice(driver), "rank 1 missing");

        driver.document().showPage("layout");
        driver.settle();
        QVERIFY(dynamic_cast<const StoredPicture*>(driver.find<Canvas>("Tensor partition").picture().get()));

        driver.document().showPage("files");
        driver.settle();
        driver.click("Convert the 16-bit weights");
        QCOMPARE(driver.document().viewpoint().page, "convert");
        QVERIFY(!hasErrors(driver.document().findings()));
        QCOMPARE(driver.document().source()->find("model.norm.weight")->tensor.dtype->name, "bf16");
    }

    void aSceneNeedsNoFiles()
    {
        Driver driver;
        driver.open({withoutRankOne(driver.scratch())});
        driver.document().selectParameter("model.norm.weight");
        driver.settle();
        const Path scene = driver.scratch().path("files.json");
        saveScene(scene, driver.workspace().capture()());
        fs::remove_all(driver.scratch().path("run"));
        driver.restart();
        driver.open({scene});
        QCOMPARE(lastSlice(driver), "rank 1 missing");
        QVERIFY(driver.find<Canvas>("Files").picture());
    }

    void oneLostFileAmongThousandsIsRed()
    {
        for (const bool alike : {true, false}) {
            FileMap map{.kinds = {"Weights"}, .tensors = {{"w"}}, .contents = {{{0, 9000, PartFlaw::Lost}}}};
            for (Rank rank = 0; rank < 4096; ++rank) {
                map.contents.push_back({{0, 9000 - rank}});
                const Index contents = alike ? 1 : rank + 1;
                map.files.push_back({"", rank, rank == 3001 ? -1 : 9000, rank == 3001 ? 0 : contents});
            }
            const FilesPicture picture(std::make_shared<const FileMap>(map), 0);
            QCOMPARE(picture.rowCount(), alike ? 3 : 4096);
            QImage image(700, 400, QImage::Format_RGB32);
            image.fill(Qt::white);
            QPainter painter(&image);
            picture.paint(painter, {.frame = image.rect()});
            const QColor found = image.pixelColor(400, alike ? 180 : 400 * 3001 / 4096);
            QVERIFY(found.red() > found.blue() + 10);
            QVERIFY(image.pixelColor(300, 60).blue() > image.pixelColor(300, 60).red());
        }
    }
};

QTEST_MAIN(FilesPageTest)
#include "files_page_test.moc"
