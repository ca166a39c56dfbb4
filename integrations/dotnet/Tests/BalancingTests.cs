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

        public static void ASplitAlongARoadIsReplacedByOneAcrossIt()
        {
            using var map = new Map(0, new Rect(0, 0, 1000, 1000), 2);
            using var controller = new Controller(map, new PartitionConfig { GhostDistance = 20, Reshaping = new Reshaping { PatienceRounds = 3 } });
            using var world = new World(new Config { Partition = controller });
            using var output = new TickOutput();
            for (var i = 0; i < 1000; i++) world.Spawn(new Entity { X = 495 + (i % 10), Y = i, Load = 0.001f });
            var reshapes = Enumerable.Range(0, 30).Select(tick =>
            {
                world.Tick(At(tick), output);
                return output.Plan?.Reshape;
            }).ToList();
            var done = reshapes.Single(reshape => reshape?.HeldBy == Constraint.None)!.Value;
            True(done.GhostsAfter * 5 < done.GhostsBefore && reshapes.Any(reshape => reshape?.HeldBy == Constraint.Patience));
            Equal(Axis.Y, world.Controller.Map.Splits().Single().Axis);
        }
    }
}
