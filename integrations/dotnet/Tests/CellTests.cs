using System.Linq;
using System.Text;
using static Worldcell.Tests.Check;

namespace Worldcell.Tests
{
    internal static class CellTests
    {
        private static byte[] Bytes(string text) => Encoding.UTF8.GetBytes(text);

        private static string PayloadOf(Cell cell, ulong key) =>
            Encoding.UTF8.GetString(cell.Payload(cell.World.EntityByKey(key)!.Value).Bytes.Span);

        public static void AnEntityCrossesABorderAndOutlivesItsNewCell()
        {
            using var space = new Space();
            var (west, east) = (space.Cells[0], space.Cells[1]);
            Equal((HandoffStatus.Joining, null), (west.Status, west.Map));
            space.Run(8);
            var player = west.World.Spawn(new Entity { Key = 7, X = 90 });
            west.SetPayload(player, Bytes("sword"));
            space.Run(3);
            east.Send(east.Ghosts().Single(), Bytes("hello"));
            space.Run(3);
            var letter = space.Events.Single(news => news.Kind == CellEventKind.Message);
            Equal((player, "hello"), (letter.Entity, Encoding.UTF8.GetString(letter.Bytes.Span)));

            west.World.SetPosition(player, 190, 0);
            space.Run(15);
            Equal(("sword", 1ul), (PayloadOf(east, 7), east.Stats.HandoffsReceived));

            space.Living = 1;
            space.Run(60);
            Equal(7ul, space.Events.Single(news => news.Kind == CellEventKind.Restored).Key);
            Equal("sword", PayloadOf(west, 7));
            Same(space.Coordinator.Map.Cells(), new CellId(0));
            Refused(Status.Format, "message", () => west.HandleMessage(At(100), Bytes("noise")));
        }

        public static void WarmCellsMakeNoGarbage()
        {
            using var space = new Space(hasCheckpoints: false);
            space.Run(8);
            var walker = space.Cells[0].World.Spawn(new Entity { X = 90 });
            MakesNoGarbage(20, tick =>
            {
                space.Cells[0].World.SetPosition(walker, 90, tick);
                space.Run(1);
            });
            True(space.Cells[0].Stats.GhostUpdatesSent > 30);
        }
    }
}
