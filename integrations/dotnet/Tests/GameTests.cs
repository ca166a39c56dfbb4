using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading.Tasks;
using static Worldcell.Tests.Check;

namespace Worldcell.Tests
{
    internal static class GameTests
    {
        public static void HeightsRangesConesAndFamiliesDecideTheView()
        {
            using var world = new World();
            using var output = new TickOutput();
            var player = world.Spawn(new Entity());
            var witness = world.AddWitness(new Witness { Entity = player, Radius = 50, HeightScale = 11, Layers = 1 });
            var upstairs = world.Spawn(new Entity { X = 30, Height = 4 });
            var loot = world.Spawn(new Entity { X = -31, Range = 30 });
            var thief = world.Spawn(new Entity { RequiredLayers = 2 });
            var (horse, rider) = (world.Spawn(new Entity { X = 900, Y = 300 }), world.Spawn(new Entity { X = 900, Y = 70 }));
            world.Attach(rider, horse);
            world.SetViewpoint(witness, 3, new Viewpoint { Entity = player, Radius = 1000, Direction = new Vec3(1, 0, 0), Degrees = 10 });
            world.Tick(At(0), output);
            Same(world.View(witness), horse, rider);
            Equal((3, Reason.Attached, Reason.MissingLayer), (world.Explain(witness, rider).Viewpoint, world.Explain(witness, horse).Reason, world.Explain(witness, thief).Reason));

            world.SetViewpointDirections(3, new[] { witness }, new[] { new Vec3(0, 0, 1) });
            world.SetHeights(new[] { upstairs }, new[] { 1f });
            world.SetRange(loot, null);
            world.SetRequiredLayers(thief, 0);
            world.Tick(At(1), output);
            Same(world.View(witness), upstairs, loot, thief);
            Equal((new Vec3(0, 0, 1), null), (world.Viewpoint(witness, 3)?.Direction, world.Viewpoint(witness, 0)));

            world.SetMaxEntities(witness, 1);
            world.MoveWitness(witness, loot);
            world.SetSeesOwnEntity(witness, true);
            world.Tick(At(2), output);
            Same(world.View(witness), loot);
            True(world.Explain(witness, thief).Capped);
            Refused(Status.LimitExceeded, "viewpoints", () => world.UnsetViewpoint(witness, (int)Library.MaxViewpoints));
        }

        public static void ItemsAreMarkedAsOwnOrRetained()
        {
            using var world = new World(new Config { ReturnBytes = 3, DetailThresholds = new[] { 10f } });
            using var output = new TickOutput();
            var prop = world.Spawn(new Entity { Key = 2, X = 20, Retained = true });
            var player = world.Spawn(new Entity { Key = 1 });
            world.SetDetailBytes(prop, 1, 5, 11);
            world.AddWitness(new Witness { Entity = player, SeesOwnEntity = true });
            var (reader, enters) = (new PacketReader(ItemColumns.All), new List<(ulong, bool, bool, uint)>());
            foreach (var x in new[] { 0, 500, 0 })
            {
                world.SetPosition(player, x, 0);
                world.Tick(At(0), output);
                foreach (var packet in reader.Read(output))
                {
                    var items = packet.Enters;
                    for (var i = 0; i < items.Count; i++) enters.Add((items.Keys[i], items.Own[i], items.Retained[i], packet.Header.Bytes));
                }
            }
            Same(enters, (1ul, true, false, 64u + 11), (2ul, false, false, 64u + 11), (2ul, false, true, 24u + 3));
        }

        public static void EachClientAppliesEachReliableEventOnceUnderLoss()
        {
            const int Clients = 40, Events = 1000;
            using var world = new World();
            using var output = new TickOutput();
            var (reader, random) = (new PacketReader(), new Random(1));
            var applied = new Dictionary<ulong, ulong>[Clients];
            var (newest, earlier) = (new ulong[Clients], new uint[Clients]);
            for (var i = 0; i < Clients; i++)
            {
                applied[i] = new Dictionary<ulong, ulong>();
                world.AddWitness(new Witness { Entity = world.Spawn(new Entity { Key = (ulong)i, X = 200 * (i % 2) }), Delivery = Delivery.Acknowledged });
            }
            var sent = 0;
            for (var tick = 0; tick < 500; tick++)
            {
                for (var id = 10 * tick; id < Math.Min(10 * tick + 10, Events); id++)
                {
                    var shot = new GameEvent { Id = (ulong)id, Point = new Vec3(200 * (id % 2), 0, 0), Reliable = true, LifetimeTicks = 400 };
                    world.Emit(shot, BitConverter.GetBytes(id));
                }
                world.Tick(At(tick), output);
                sent += output.Stats.Events;
                foreach (var packet in reader.Read(output))
                {
                    var (client, number) = (packet.Header.WitnessKey, packet.Header.Number);
                    if (random.Next(10) == 0) continue;
                    foreach (var item in packet.Events)
                    {
                        Equal(item.Id, BitConverter.ToUInt32(item.Payload.Span));
                        applied[client][item.Serial] = item.Id;
                    }
                    if (number > 0) earlier[client] = ((earlier[client] << 1) | (newest[client] > 0 ? 1u : 0)) << (int)(number - newest[client] - 1);
                    newest[client] = number;
                    world.AcknowledgeWindow(packet.Header.Witness, number, earlier[client]);
                }
            }
            for (var i = 0; i < Clients; i++) Same(applied[i].Values, Enumerable.Range(0, Events).Where(id => id % 2 == i % 2).Select(id => (ulong)id).ToArray());
            True(sent > Clients * Events / 2);
        }

        public static void QuestionsFromManyThreadsEqualBruteForce()
        {
            using var world = new World();
            using var output = new TickOutput();
            var ids = Enumerable.Range(0, 200).Select(i => world.Spawn(new Entity { X = i, Height = i % 2 })).ToArray();
            world.Tick(At(0), output);
            Parallel.For(10, 190, i =>
            {
                var at = new Vec3(i, 0, i % 2);
                Same(world.FindInSphere(at, 2.5f, 1), ids[(i - 2)..(i + 3)]);
                Same(world.FindInCuboid(at, new Vec3(i + 3, 1, i % 2), 1), ids[i], ids[i + 2]);
                Same(world.FindInCone(new Vec3(i + 0.5f, 0, i % 2), new Vec3(1, 0, 0), 5, 4, 1), ids[i + 2], ids[i + 4]);
                Equal(ids[i], world.FindNearest(at, 3, 1)[0]);
            });
        }

        public static void EventsQuestionsAndBulkCallsMakeNoGarbage()
        {
            using var world = new World(new Config { DefaultCurve = new Curve { Precision = 0.1f, ExtrapolationTicks = 10 } });
            using var output = new TickOutput();
            var ids = new[] { world.Spawn(new Entity()), world.Spawn(new Entity { X = 5 }) };
            var witnesses = new[] { world.AddWitness(new Witness { Entity = ids[0] }) };
            world.SetViewpoint(witnesses[0], 0, new Viewpoint());
            var (reader, vectors, payload) = (new PacketReader(ItemColumns.All), new Vec3[2], new byte[9]);
            var (found, heard) = (new EntityId[2], 0);
            MakesNoGarbage(10, tick =>
            {
                vectors[0] = vectors[1] = new Vec3(tick, 0, 0);
                world.SetVelocities(ids, vectors);
                world.SetViewpointPoints(0, witnesses, vectors.AsSpan(1));
                world.MarkAllChanged(ids);
                world.Emit(new GameEvent());
                world.Emit(new GameEvent { Entity = ids[1] }, payload);
                world.Tick(At(tick), output);
                foreach (var packet in reader.Read(output)) heard += packet.Events[1].Payload.Length;
                heard += world.FindNearest(default, 2, 1, ref found).Length;
            });
            Equal((20 * 11, new Vec3(19, 0, 0)), (heard, world.Velocity(ids[1])));
        }
    }
}
