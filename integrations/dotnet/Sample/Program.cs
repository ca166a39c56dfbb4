// A client for the game in examples/udp. It walks east, and prints what it sees when its input ends.
//
//     cargo run --example udp -- --guests 1 --cells 2
//     dotnet run -- 127.0.0.1:PORT 0.3
//
// The second argument is the share of datagrams to drop in each direction, since loopback loses none.

using System.Buffers.Binary;
using System.Globalization;
using System.Net;
using System.Net.Sockets;
using Worldcell;

const int Position = 0, Health = 2;
CultureInfo.CurrentCulture = CultureInfo.InvariantCulture;
if (args.Length != 2 || !IPEndPoint.TryParse(args[0], out var address) || !double.TryParse(args[1], out var loss))
{
    Console.Error.WriteLine("usage: ADDRESS:PORT LOSS");
    return 2;
}

// The same names, order and ranges as the server's struct.
using var schema = new Schema();
schema.AddKind("Being", ("position", Field.Position(0.01f, 30)), ("heading", Field.Angle(8)), ("health", Field.Integer(0, 100)));
using var client = new Client(schema);

using var socket = new Socket(address.AddressFamily, SocketType.Dgram, ProtocolType.Udp);
socket.Bind(new IPEndPoint(IPAddress.Loopback, 0));
EndPoint server = address, sender = address;
var (datagram, acknowledgement, dice) = (new byte[1500], new byte[40], new Random(1));
var (x, applied, dropped) = (-15f, 0, 0);

for (var input = Task.Run(Console.In.ReadToEnd); !input.IsCompleted; Thread.Sleep(33))
{
    while (socket.Available > 0)
    {
        var length = socket.ReceiveFrom(datagram, ref sender);
        if (dice.NextDouble() < loss)
        {
            dropped++;
        }
        else if (client.Receive(datagram.AsSpan(0, length)))
        {
            // A handoff needs only this: answer whichever server spoke last.
            server = sender;
            applied++;
        }
    }
    if (applied > 0) x = Math.Min(x + 1, 15);

    // The game's message is the player's x and y, and then the acknowledgement.
    var answer = client.Acknowledgement(ref acknowledgement);
    BinaryPrimitives.WriteSingleLittleEndian(datagram, x);
    BinaryPrimitives.WriteSingleLittleEndian(datagram.AsSpan(4), 0);
    answer.CopyTo(datagram.AsSpan(8));
    if (dice.NextDouble() >= loss) socket.SendTo(datagram.AsSpan(0, 8 + answer.Length), server);
}

Console.WriteLine($"Applied {applied} datagrams and dropped {dropped}. The last came from {server}.");
foreach (var mirror in client.Entities())
{
    var at = client.GetPosition(mirror.Key, Position);
    Console.WriteLine($"Sees {mirror.Key} at {at.X} {at.Y} with health {client.GetInteger(mirror.Key, Health)}");
}
return 0;
