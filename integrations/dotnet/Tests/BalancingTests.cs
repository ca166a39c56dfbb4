using System.Linq;
using static Worldcell.Tests.Check;

namespace Worldcell.Tests
{
    internal static class BalancingTests
    {
        public static void ASplitMovesTowardTheLoadInTheHostsOwnColumns()
        {
            var config = new PartitionConfig { GhostDistance = 5 };
            using var map = new Map(0, new Rect(0, 0, 400, 100), 2);
            using var controller = new Controller(Map.FromBytes(map.ToBytes()), config);
            using var scanner = new Scanner(config);
            using var report = new Report();
            using var plan = new Plan();
            var xs = Enumerable.Range(0, 100).Select(x => (float)x).ToArray();
            var columns = new Columns { Xs = xs, Ys = xs, Loads = xs.Select(_ => 0.01f).ToArray(), Owners = new CellId[100] };
            foreach (var cell in map.Cells())
            {
                scanner.ScanCell(map, cell, columns, report);
                controller.Report(report);
            }
            controller.Evaluate(plan);
            controller.Apply(plan);
            True(plan.Decisions().Single().NewPosition < 100 && plan.Text().Length > 0);
            var moving = xs.Where(x => controller.Map.OffloadTarget(new CellId(0), x, x, 1) != null).ToArray();
            True(moving.Length > 0);
            Same(scanner.Offloads(controller.Map, columns).Select(offload => xs[offload.Index]), moving);

            columns.Ys = new float[99];
            Equal("Ys", Throws<System.ArgumentException>(() => scanner.Offloads(map, columns)).ParamName);
        }
    }
}
