using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading.Tasks;
using static Worldcell.Tests.Check;

namespace Worldcell.Tests
{
    internal static class WorldTests
    {
        private const int Walkers = 150;

        private static EntityId[] Populate(World world, Delivery delivery)
        {
            var ids = Enumerable.Range(0, Walkers).Select(key => world.Spawn(new Entity { Key = (ulong)key })).ToArray();
            foreach (var id in ids) world.AddWitness(new Witness { Entity = id, Radius = 30, BudgetBytes = 100_000, Delivery = delivery });
            return ids;
        }

        private static void Scatter(float[] column, Random random)
        {
            for (var i = 0; i < column.Length; i++) column[i] = random.Next(200);
        }

        public static void MirrorsEqualBruteForceWhenThreadsShareThePackets()
        {
            using var executor = Executor.WithThreads(2);
            using var world = new World(new Config { Executor = executor });
            using var output = new TickOutput();
            var ids = Populate(world, Delivery.Reliable);
            var (xs, ys, random) = (new float[Walkers], new float[Walkers], new Random(1));
            var mirrors = ids.Select(_ => new HashSet<int>()).ToArray();
            for (var tick = 0; tick < 5; tick++)
            {
                Scatter(xs, random);
                Scatter(ys, random);
                world.SetPositions(ids, xs, ys);
                world.Tick(At(tick), output);
                Parallel.For(0, 3, part =>
                {
                    foreach (var packet in new PacketReader(ItemColumns.All).Read(output, part, 3))
                    {
                        var mirror = mirrors[packet.Header.WitnessKey];
                        foreach (var key in packet.Leaves.Keys) True(mirror.Remove((int)key));
                        foreach (var key in packet.Enters.Keys) True(mirror.Add((int)key));
                        foreach (var id in packet.Updates.Entities) True(mirror.Contains((int)world.Key(id)));
                    }
                });
                for (var i = 0; i < Walkers; i++)
                {
                    bool IsNear(int j) => j != i && Math.Pow(xs[i] - xs[j], 2) + Math.Pow(ys[i] - ys[j], 2) <= 900;
                    Same(mirrors[i], Enumerable.Range(0, Walkers).Where(IsNear).ToArray());
                }
            }
        }

        public static void AWarmTickMakesNoGarbage()
        {
            using var world = new World(new Config { Streaming = new StreamingConfig { ChunkSize = 8 } });
            using var output = new TickOutput();
            using var inbox = world.CreateInbox();
            var ids = Populate(world, Delivery.Acknowledged);
            world.AddAnchor(ids[0], new Anchor());
            var (xs, ys, random) = (new float[Walkers], new float[Walkers], new Random(1));
            var reader = new PacketReader(ItemColumns.All);
            var (requests, view) = (new ChunkRequest[1000], new EntityId[Walkers]);
            var (items, chunks) = (0, 0);
            MakesNoGarbage(30, tick =>
            {
                // The first tick is a crowd, so the reader's columns need not grow later.
                if (tick > 0) Scatter(xs, random);
                if (tick > 0) Scatter(ys, random);
                world.SetPositions(ids, xs, ys);
                world.Despawn(world.Spawn(new Entity { X = 1, Key = 1000 }));
                world.Tick(At(tick), output);
                foreach (var packet in reader.Read(output))
                {
                    items += packet.Enters.Keys.Length + packet.Updates.Baselines.Length;
                    inbox.Acknowledge(packet.Header.Witness, packet.Header.Number);
                }
                foreach (var request in output.ChunkRequests(ref requests)) chunks += world.Streamer.Complete(request.Ticket, Outcome.Done) ? 1 : 0;
                items += world.View(world.WitnessOf(ids[0])!.Value, ref view).Length + output.Stats.Leaves;
            });
            True(items > 10_000 && chunks > 30);
        }

        public static void SettingsStartAsTheLibrarysDefaults()
        {
            var witness = new Witness { Hysteresis = 2 };
            Equal((100f, 2f, 1200u, Library.NoLongestWait), (witness.Radius, witness.Hysteresis, witness.BudgetBytes, witness.LongestWaitTicks));
            Equal((null, CurveId.None), (new Entity().Key, default(Entity).Curve));
            Equal(TimeSpan.FromSeconds(3), new HandoffConfig().Lease);
            Equal($"{Library.Version / 1_000_000}.{Library.Version / 1000 % 1000}.{Library.Version % 1000}", Library.RunningVersion);
        }

        public static void NestedSettingsAndRulesTakeEffect()
        {
            using var world = new World(new Config { Space = 7, DefaultCurve = new Curve { Min = 2, Max = 2 }, DetailThresholds = new[] { 10f, 20f } });
            using var output = new TickOutput();
            var (player, wolf) = (world.Spawn(new Entity()), world.Spawn(new Entity { X = 15, Y = -1 }));
            var witness = world.AddWitness(new Witness { Entity = player });
            world.Tick(At(0), output);
            var pair = world.Explain(witness, wolf);
            Equal((7u, Reason.InRange, 2f, 1u, true), (world.Space, pair.Reason, pair.Delta, pair.Detail, pair.InView));
            Equal((15f, -1f), world.Position(wolf));

            var curve = world.AddCurve("Wölfe", new Curve { Range = 50 });
            Equal((curve, null), (world.CurveByName("Wölfe"), world.CurveByName("bears")));
            world.SetPairVisibility(witness, wolf, PairVisibility.Hidden);
            Equal(Reason.Hidden, world.Explain(witness, wolf).Reason);
            True(world.ExplainText(witness, wolf).Contains("hidden"));
        }

        public static void ABufferGrowsOnlyWhenItIsTooShort()
        {
            using var world = new World();
            var ids = Populate(world, Delivery.Reliable);
            var buffer = new EntityId[1];
            Same(world.Entities(ref buffer).ToArray(), ids);
            var grown = buffer;
            world.Despawn(ids[0]);
            Equal((Walkers - 1, grown), (world.Entities(ref buffer).Length, buffer));
        }

        public static void ErrorsNameTheirCauseAndChangeNothing()
        {
            using var world = new World(new Config { InboxCommands = 1 });
            using var output = new TickOutput();
            using var inbox = world.CreateInbox();
            var ids = new[] { world.Spawn(new Entity { Key = 1 }), world.Spawn(new Entity()) };
            Refused(Status.Duplicate, "1", () => world.Spawn(new Entity { Key = 1 }));
            Refused(Status.InvalidValue, "NaN", () => world.SetPositions(ids, new[] { 5, float.NaN }, new float[2]));
            Refused(Status.InvalidValue, "9", () => world.AddWitness(new Witness { Entity = ids[0], Delivery = (Delivery)9 }));
            Equal("ys", Throws<ArgumentException>(() => world.SetPositions(ids, new float[2], new float[1])).ParamName);
            Throws<ArgumentNullException>(() => world.Tick(At(0), null!));
            Throws<ArgumentOutOfRangeException>(() => world.Tick(At(-1), output));
            Throws<ArgumentException>(() => world.AddCurve("a\0b", new Curve()));
            Equal((0f, 0f), world.Position(ids[0]));

            world.Despawn(ids[1]);
            inbox.MarkChanged(ids[1]);
            Refused(Status.InboxFull, "full", () => inbox.MarkChanged(ids[0]));
            world.Tick(At(0), output);
            Equal((Status.StaleHandle, null), (output.Rejection(0)?.Error, output.Rejection(1)));
        }
    }
}
