using System;
using System.Collections.Generic;
using System.Linq;
using static Worldcell.Tests.Check;

namespace Worldcell.Tests
{
    internal static class ReplicationTests
    {
        private const int Place = 0, Health = 1, IsLit = 2, Target = 3, Cargo = 4;

        private static Schema Beings()
        {
            var schema = new Schema();
            schema.AddKind(
                "Being", ("at", Field.Position(0.25f, 10)), ("health", Field.Integer(0, 100).DownTo(1)), ("is_lit", Field.Bool()),
                ("target", Field.Reference()), ("cargo", Field.Bytes(5000).For(Audience.Owner)));
            return schema;
        }

        private static EntityId AddBeing(Server server, World world, int key, float x)
        {
            var entity = world.Spawn(new Entity { Key = (ulong)key, X = x });
            server.Insert(entity, 0);
            return entity;
        }

        public static void AMirrorConvergesThroughLossRepeatsAndReordering()
        {
            using var schema = Beings();
            using var world = new World();
            using var output = new TickOutput();
            using var server = new Server(schema, world);
            using var client = new Client(schema);
            var ids = Enumerable.Range(0, 60).Select(key => AddBeing(server, world, key, 0)).ToArray();
            var witness = server.Connect(new Witness { Entity = ids[0], Radius = 50, BudgetBytes = 200, SeesOwnEntity = true });
            var (random, link, known, cargo) = (new Random(1), new List<byte[]>(), new HashSet<ulong>(), new byte[5000]);
            random.NextBytes(cargo);
            foreach (var id in ids) server.SetBytes(id, Cargo, cargo);
            for (var tick = 0; tick < 1000; tick++)
            {
                if (tick < 100)
                {
                    foreach (var id in ids.Skip(1)) world.SetPosition(id, (id.Index * 7 + tick) % 90, 0);
                    server.SetIntegers(Health, ids, ids.Select(_ => (long)random.Next(101)).ToArray());
                    server.SetBools(IsLit, ids, ids.Select(_ => random.Next(2) == 0).ToArray());
                    server.SetReferences(Target, ids, ids.Select(_ => (ulong)random.Next(60)).ToArray());
                }
                server.Tick(At(tick), output);
                foreach (var datagram in server.Datagrams()) link.AddRange(Enumerable.Repeat(datagram.Bytes.ToArray(), random.Next(3)));
                while (link.Count > (tick < 500 ? 2 : 0))
                {
                    var index = random.Next(link.Count);
                    True(link[index].Length <= 200);
                    client.Receive(link[index]);
                    link.RemoveAt(index);
                    foreach (var change in client.Changes())
                    {
                        True(change.Kind switch { ChangeKind.Spawned => known.Add(change.Key), ChangeKind.Despawned => known.Remove(change.Key), _ => known.Contains(change.Key) });
                    }
                }
                if (random.Next(3) > 0) server.Receive(witness, client.Acknowledgement());
            }

            Same(known, world.View(witness).Select(world.Key).ToArray());
            Same(client.Entities().Select(mirror => mirror.Key), known.ToArray());
            True(known.Count > 20 && known.Count < 50);
            foreach (var key in known)
            {
                var (id, target) = (ids[key], server.GetReference(ids[key], Target)!.Value);
                Equal(new Vec3(world.Position(id).X, 0, 0), client.GetPosition(key, Place));
                Equal((server.GetInteger(id, Health), server.GetBool(id, IsLit)), (client.GetInteger(key, Health), client.GetBool(key, IsLit)));
                Equal(known.Contains(target) ? target : (ulong?)null, client.GetReference(key, Target));
                True(client.GetBytes(key, Cargo).SequenceEqual(key == 0 ? cargo : Array.Empty<byte>()));
            }
        }

        public static void AWarmServerAndClientMakeNoGarbage()
        {
            using var schema = Beings();
            using var world = new World();
            using var output = new TickOutput();
            using var server = new Server(schema, world);
            using var client = new Client(schema);
            server.Connect(new Witness { Entity = world.Spawn(new Entity()) });
            var wolf = AddBeing(server, world, 2, 0);
            var (datagrams, changes, mirrors, answer) = (new Datagram[1], new Change[8], new Mirror[1], new byte[40]);
            var (howl, heard, drawn) = (new byte[4], 0, 0f);
            MakesNoGarbage(40, tick =>
            {
                world.SetPosition(wolf, tick, 0);
                server.SetInteger(wolf, Health, tick);
                server.Emit(new GameEvent(), howl);
                server.Tick(At(tick), output);
                foreach (var datagram in server.Datagrams(ref datagrams))
                {
                    client.Receive(datagram.Bytes.Span);
                    foreach (var change in client.Changes(ref changes)) heard += change.Bytes.Length;
                    server.Receive(datagram.Witness, client.Acknowledgement(ref answer));
                }
                var now = client.Advance(1);
                foreach (var mirror in client.Entities(ref mirrors)) drawn = client.GetPosition(mirror.Key, Place, now).X;
            });
            Equal((80 * 4, 79L), (heard, client.GetInteger(2, Health)));
            True(Math.Abs(drawn - 79) < 2);
        }

        public static void AClientFollowsItsPlayerIntoAnotherCell()
        {
            using var schema = Beings();
            using var client = new Client(schema);
            using var space = new ReplicatedSpace(schema, client);
            var (west, east) = (space.Cells[0].World, space.Cells[1].World);
            space.Run(8);
            var (player, wolf) = (AddBeing(space.Servers[0], west, 1, 95), AddBeing(space.Servers[1], east, 2, 120));
            space.Servers[0].Connect(new Witness { Entity = player, Radius = 30 });
            space.Servers[1].SetInteger(wolf, Health, 66);
            space.Run(10);
            Equal(66, client.GetInteger(2, Health));

            west.SetPosition(player, 145, 0);
            space.Run(10);
            space.Servers[1].SetInteger(wolf, Health, 77);
            space.Run(10);
            Equal((77L, 0, 1), (client.GetInteger(2, Health), west.WitnessCount, east.WitnessCount));
            Same(space.Events.Single(news => news.Kind == CellEventKind.Arrived).Bytes.ToArray(), (byte)42);
        }

        public static void ErrorsNameTheFieldAndAServerKeepsItsWorldAlive()
        {
            using var schema = Beings();
            using var output = new TickOutput();
            using var client = new Client(schema);
            static (Server, EntityId) Start(Schema schema)
            {
                var world = new World();
                var server = new Server(schema, world);
                return (server, AddBeing(server, world, 1, 0));
            }
            var (server, wolf) = Start(schema);
            GC.Collect();
            GC.WaitForPendingFinalizers();
            server.Tick(At(0), output);
            Refused(Status.InvalidValue, "Being.health", () => server.SetInteger(wolf, Health, 101));
            Refused(Status.InvalidValue, "an integer", () => server.GetFloat(wolf, Health));
            Refused(Status.InvalidValue, "Door.swing", () => schema.AddKind("Door", ("swing", Field.Angle(25))));
            Refused(Status.Unknown, "7", () => client.GetFloat(7, 0));
            Refused(Status.Format, "bytes", () => client.Receive(new byte[1]));
            server.Dispose();
        }

        /// <summary>Each cell has a server, and both send to one client.</summary>
        private sealed class ReplicatedSpace : Space
        {
            private readonly Client client;

            public ReplicatedSpace(Schema schema, Client client)
            {
                this.client = client;
                Servers = Cells.Select(cell => new Server(schema, cell.World)).ToArray();
            }

            public Server[] Servers { get; }

            protected override void BeforeTick(int cell) => Servers[cell].Commit();

            protected override void HandOff(int cell, EntityId entity) => Servers[cell].HandOff(entity, new byte[] { 42 });

            protected override CellEvent? PollEvent(int cell) => Servers[cell].PollEvent();

            protected override void AfterTick(int cell)
            {
                Servers[cell].Encode(Outputs[cell]);
                foreach (var datagram in Servers[cell].Datagrams())
                {
                    client.Receive(datagram.Bytes.Span);
                    Servers[cell].Receive(datagram.Witness, client.Acknowledgement());
                }
            }
        }
    }
}
