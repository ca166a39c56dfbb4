using System;
using System.Threading;
using static Worldcell.Tests.Check;

namespace Worldcell.Tests
{
    internal static class LifetimeTests
    {
        /// <summary>Runs on a thread of its own, as Mono takes stale words on a stack for references.</summary>
        private static void RunAndCollect(Action action)
        {
            var thread = new Thread(() => action());
            thread.Start();
            thread.Join();
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }

        public static void ADisposedObjectAndWhatItLentAreRefused()
        {
            var world = new World(new Config { Streaming = new StreamingConfig() });
            var streamer = world.Streamer;
            streamer.Dispose();
            Equal(0, world.Streamer.Stats.Anchors);
            world.Dispose();
            world.Dispose();
            Throws<ObjectDisposedException>(() => world.Spawn(new Entity()));
            Refused(Status.StaleHandle, "freed", () => streamer.AddAnchor(new Anchor()));
        }

        public static void WhatIsLentKeepsItsOwnerAlive()
        {
            World? world = null;
            RunAndCollect(() => world = new Cell(new Config(), new CellId(0), new HandoffConfig()).World);
            Equal(0, world!.EntityCount);
        }

        public static void ForgottenObjectsAreFreed()
        {
            using var world = new World();
            var made = 0u;
            for (var round = 0; round < 3; round++)
            {
                RunAndCollect(() =>
                {
                    for (var i = 0; i < Library.MaxObjects / 2; i++, made++) world.CreateInbox();
                });
            }
            True(made > Library.MaxObjects);
        }
    }
}
