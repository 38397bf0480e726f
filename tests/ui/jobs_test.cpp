#include "tests/support/support.h"
#include "ui/document/jobs.h"

#include <QThread>

using namespace shardscope;

namespace {

/// Work whose outcome adds its name to the log.
Jobs::Work logging(QString& log, const QString& name)
{
    return [&log, name](const Progress&) -> Jobs::Outcome { return [&log, name] { log += name; }; };
}

Jobs::Outcome runUntilStopped(const Progress& progress)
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
        jobs.run("a", this, runUntilStopped);
        jobs.run("a", this, logging(log, "older"));
        jobs.run("a", this, logging(log, "newest"));
        jobs.wait();
        QCOMPARE(log, "newest");
    }

    void lanesDoNotWaitForEachOther()
    {
        Jobs jobs;
        QString log;
        jobs.run("slow", this, runUntilStopped);
        jobs.run("quick", this, logging(log, "quick"));
        QTRY_COMPARE(log, "quick");
        QVERIFY(jobs.busy());
        jobs.drop("slow");
        QVERIFY(!jobs.busy());
    }

    void worksOnAnotherThreadAndDeliversOnThisOne()
    {
        Jobs jobs;
        std::pair<QThread*, QThread*> threads;
        jobs.run("a", this, [&](const Progress&) -> Jobs::Outcome {
            return [&, worker = QThread::currentThread()] { threads = {worker, QThread::currentThread()}; };
        });
        jobs.wait();
        QVERIFY(threads.first != thread() && threads.second == thread());
    }

    void anErrorGoesToTheJobsHandlerOrElseToTheSignal()
    {
        Jobs jobs;
        std::string log;
        connect(&jobs, &Jobs::failed, [&](const Finding& finding) { log += " signal " + finding.code; });
        const auto failing = [](const Progress&) -> Jobs::Outcome { throw InputError("bad", "it is bad"); };
        jobs.run("a", this, failing, [&](const Finding& finding) { log += "handler " + finding.code; });
        jobs.wait();
        jobs.run("a", this, failing);
        jobs.wait();
        QCOMPARE(log, "handler bad signal bad");
    }

    void cancellingTellsEachHandlerOnce()
    {
        Jobs jobs;
        std::string log;
        jobs.run("a", this, runUntilStopped, [&](const Finding& finding) { log += finding.code; });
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
        jobs.run("a", receiver.get(), logging(log, "late"));
        receiver.reset();
        jobs.wait();
        QCOMPARE(log, "");
    }
};

QTEST_GUILESS_MAIN(JobsTest)
#include "jobs_test.moc"
