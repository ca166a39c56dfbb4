using System;
using System.Collections.Generic;
using System.Linq;
using static Worldcell.Tests.Check;

namespace Worldcell.Tests
{
    internal static class StreamingTests
    {
        private static List<ChunkRequest> Serve(Streamer streamer, int from, int to)
        {
            using var output = new StreamingOutput();
            var served = new List<ChunkRequest>();
            for (var tick = from; tick < to; tick++)
            {
                streamer.Tick(At(tick), output);
                served.AddRange(output.Requests());
                foreach (var request in output.Requests()) True(streamer.Complete(request.Ticket, Outcome.Done));
            }
            return served;
        }

        public static void ChunksLoadAroundAnAnchorAndDirtyOnesAreSavedBeforeTheyGo()
        {
            using var streamer = new Streamer(new StreamingConfig { ChunkSize = 10, LoadRadius = 1, UnloadRadius = 1, UnloadDelay = At(2) });
            var anchor = streamer.AddAnchor(new Anchor { X = -5, Y = 25 });
            var home = new Chunk(-1, 2);
            var loads = Serve(streamer, 0, 10);
            Equal((9, home, Band.Immediate), (loads.Count, loads[0].Chunk, loads[0].Band));
            Equal((new Rect(-10, 20, 0, 30), anchor), (streamer.ChunkRect(home), streamer.Holders(home).Single().Anchor));
            True(!streamer.Complete(loads[0].Ticket, Outcome.Failed));

            streamer.MarkDirty(home);
            streamer.RemoveAnchor(anchor);
            var ends = Serve(streamer, 10, 40).Where(request => request.Chunk == home);
            Equal("Save Unload", string.Join(" ", ends.Select(request => request.Kind)));
            Equal(0, streamer.Stats.Loaded);
        }

        public static void ADirtyChunkThatStaysIsSavedInTimeOrAtOnce()
        {
            using var streamer = new Streamer(new StreamingConfig { LoadRadius = 0, Autosave = At(10) });
            using var output = new StreamingOutput();
            streamer.AddAnchor(new Anchor());
            Serve(streamer, 0, 2);
            streamer.MarkDirty(new Chunk(0, 0));
            Equal((0, 1), (Serve(streamer, 2, 10).Count, streamer.Stats.Dirty));
            Equal((RequestKind.Save, 0), (Serve(streamer, 10, 20).Single().Kind, streamer.Stats.Dirty));

            streamer.MarkDirty(new Chunk(0, 0));
            streamer.SaveAll(output);
            streamer.Complete(output.Requests().Single().Ticket, Outcome.Done);
            Equal((0, 1), (streamer.Stats.Dirty, streamer.Stats.Loaded));
        }

        public static void UnloadsKeepUpUnlessTheHostSetsTheirRate()
        {
            static int Backlog(StreamingConfig config)
            {
                using var streamer = new Streamer(config);
                var flyer = streamer.AddAnchor(new Anchor());
                for (var tick = 0; tick < 1000; tick++)
                {
                    streamer.MoveAnchor(flyer, 200 * tick, 0);
                    Serve(streamer, tick, tick + 1);
                }
                return streamer.Stats.UnloadBacklog;
            }
            True(Backlog(new StreamingConfig()) < 100 && Backlog(new StreamingConfig { UnloadsPerTick = 1 }) > 500);
        }
    }
}
