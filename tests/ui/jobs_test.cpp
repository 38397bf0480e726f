#include "tests/support/support.h"
#include "ui/document/jobs.h"
#include "ui/document/player.h"

#include <QThread>

using namespace shardscope;

namespace {

auto giving(const QString& value)
{
    return [value](const Progress&) { return value; };
}

auto into(QString& log)
{
    return [&log](const QString& value) { log += value; };
}

QString runUntilStopped(const Progress& progress)
{
    for (;; QThread::msleep(1))
        progress.report("Waiting", 0, 1);
}

} // namespace

class JobsTest : public QObject {
    Q_OBJECT

private slots:
    void theNewestRequestOfALaneWins()
    {
        Jobs jobs;
        QString log;
        jobs.run(Lane::Open, this, runUntilStopped, [](const QString&) { QFAIL("there is no value"); });
        jobs.run(Lane::Open, this, giving("older"), into(log));
        jobs.run(Lane::Open, this, giving("newest"), into(log));
        jobs.wait();
        QCOMPARE(log, "newest");
    }

    void lanesDoNotWaitForEachOther()
    {
        Jobs jobs;
        QString log;
        jobs.run(Lane::Open, this, runUntilStopped, [](const QString&) { QFAIL("there is no value"); });
        jobs.run(Lane::Check, this, giving("quick"), into(log));
        QTRY_COMPARE(log, "quick");
        QVERIFY(jobs.busy());
        jobs.drop(Lane::Open);
        QVERIFY(!jobs.busy());
    }

    void eachReceiverHasALaneOfItsOwn()
    {
        Jobs jobs;
        QString log;
        QObject other;
        jobs.run(Lane::Own, this, giving("a"), into(log));
        jobs.run(Lane::Own, &other, giving("a"), into(log));
        jobs.wait();
        QCOMPARE(log, "aa");
    }

    void noPressOfStepForwardIsLost()
    {
        Player player;
        player.setSteps(5);
        player.setSpeed(8);
        for (int press = 0; press < 3; ++press)
            player.stepForward();
        QTRY_VERIFY(!player.playing());
        QCOMPARE(player.time(), 3.0);
    }

    void worksOnAnotherThreadAndDeliversOnThisOne()
    {
        Jobs jobs;
        std::pair<QThread*, QThread*> threads;
        jobs.run(
            Lane::Open, this, [](const Progress&) { return QThread::currentThread(); },
            [&](QThread* worker) { threads = {worker, QThread::currentThread()}; });
        jobs.wait();
        QVERIFY(threads.first != thread() && threads.second == thread());
    }

    void anErrorGoesToTheJobsHandlerOrElseToTheSignal()
    {
        Jobs jobs;
        std::string log;
        connect(&jobs, &Jobs::failed, [&](const Finding& finding) { log += " signal " + finding.code; });
        const auto failing = [](const Progress&) -> QString { throw InputError("bad", "it is bad"); };
        jobs.run(
            Lane::Open, this, failing, [](const QString&) { QFAIL("there is no value"); },
            [&](const Finding& finding) { log += "handler " + finding.code; });
        jobs.wait();
        jobs.run(Lane::Open, this, failing, [](const QString&) { QFAIL("there is no value"); });
        jobs.wait();
        QCOMPARE(log, "handler bad signal bad");
    }

    void cancellingTellsEachHandlerOnce()
    {
        Jobs jobs;
        std::string log;
        jobs.run(
            Lane::Open, this, runUntilStopped, [](const QString&) { QFAIL("there is no value"); },
            [&](const Finding& finding) { log += finding.code; });
        jobs.cancelAll();
        QVERIFY(!jobs.busy());
        QCoreApplication::processEvents();
        QCOMPARE(log, "cancelled");
    }

    void deliversNothingToAReceiverThatIsGone()
    {
        Jobs jobs;
        QString log;
        auto receiver = std::make_unique<QObject>();
        jobs.run(Lane::Open, receiver.get(), giving("late"), into(log));
        receiver.reset();
        jobs.wait();
        QCOMPARE(log, "");
    }
};

QTEST_GUILESS_MAIN(JobsTest)
#include "jobs_test.moc"
