using System;
using System.Collections.Generic;
using System.Linq;

namespace Worldcell.Tests
{
    internal static class Check
    {
        public static TimeSpan At(int tick) => TimeSpan.FromMilliseconds(50 * tick);

        public static void True(bool condition) => Equal(true, condition);

        public static void Equal<T>(T expected, T actual)
        {
            if (!Equals(expected, actual)) throw new InvalidOperationException($"Expected {expected}, got {actual}.");
        }

        /// <summary>The same items, in any order.</summary>
        public static void Same<T>(IEnumerable<T> actual, params T[] expected)
        {
            static string List(IEnumerable<T> items) => string.Join(", ", items.Select(item => $"{item}").OrderBy(text => text));
            Equal(List(expected), List(actual));
        }

        public static T Throws<T>(Action action) where T : Exception
        {
            try
            {
                action();
            }
            catch (T exception)
            {
                return exception;
            }
            throw new InvalidOperationException($"Expected a {typeof(T).Name}.");
        }

        public static void Refused(Status status, string cause, Action action)
        {
            var refusal = Throws<WorldcellException>(action);
            Equal((status, cause), (refusal.Status, refusal.Message.Contains(cause) ? cause : refusal.Message));
        }

        /// <summary>Runs ticks until they are warm, and then as many that must allocate nothing.</summary>
        public static void MakesNoGarbage(int ticks, Action<int> tick)
        {
            for (var i = 0; i < ticks; i++) tick(i);
            var before = GC.GetAllocatedBytesForCurrentThread();
            for (var i = ticks; i < 2 * ticks; i++) tick(i);
            var after = GC.GetAllocatedBytesForCurrentThread();
            Equal(0, after - before);
            // The runtime's counter must be one that notices.
            GC.KeepAlive(new object());
            True(GC.GetAllocatedBytesForCurrentThread() > after);
        }
    }
}
