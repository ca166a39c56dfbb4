// The C# side of integrations/c/benches/overhead. For each frame of positions on standard input it
// runs a tick, and prints the CPU time that it took and the sum of what it sent.

using System;
using System.Globalization;
using System.IO;
using System.Runtime.InteropServices;
using Worldcell;

internal static class TimedHost
{
    private const int LinuxThreadClock = 3;

    [DllImport("libc")]
    private static extern int clock_gettime(int clock, [Out] long[] time);

    private static long CpuNanoseconds()
    {
        var time = new long[2];
        if (clock_gettime(LinuxThreadClock, time) != 0) throw new IOException("There is no clock for threads.");
        return (time[0] * 1_000_000_000) + time[1];
    }

    private static bool Fill(Stream input, float[] column)
    {
        for (var left = MemoryMarshal.AsBytes(column.AsSpan()); !left.IsEmpty;)
        {
            var count = input.Read(left);
            if (count == 0) return false;
            left = left.Slice(count);
        }
        return true;
    }

    private static ulong Sum(ReadOnlySpan<ulong> keys)
    {
        ulong sum = 0;
        foreach (var key in keys) sum += key;
        return sum;
    }

    private static void Main(string[] arguments)
    {
        var counts = Array.ConvertAll(arguments, text => int.Parse(text, CultureInfo.InvariantCulture));
        var (ids, xs, ys) = (new EntityId[counts[0]], new float[counts[0]], new float[counts[0]]);
        using var input = Console.OpenStandardInput();
        using var world = new World();
        using var output = new TickOutput();
        var reader = new PacketReader();
        for (var i = 0; i < ids.Length; i++) ids[i] = world.Spawn(new Entity { Key = (ulong)i });
        for (var i = 0; i < counts[1]; i++) world.AddWitness(new Witness { Entity = ids[i] });

        for (var tick = 1; Fill(input, xs) && Fill(input, ys); tick++)
        {
            var start = CpuNanoseconds();
            world.SetPositions(ids, xs, ys);
            world.Tick(TimeSpan.FromMilliseconds(50 * tick), output);
            ulong sum = 0;
            foreach (var packet in reader.Read(output))
            {
                sum += packet.Header.WitnessKey + packet.Header.Number + packet.Header.Bytes;
                sum += Sum(packet.Leaves.Keys) + Sum(packet.Enters.Keys) + Sum(packet.Updates.Keys);
            }
            Console.WriteLine($"{CpuNanoseconds() - start} {sum}");
        }
    }
}
