import java.io.IOException;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.lang.reflect.Field;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.ProtectionDomain;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import jdk.internal.org.objectweb.asm.*;

/**
 * Keeps this JVM's servers to the loopback address, and to the accounts whose user ids a file lists.
 *
 * Nimbus, the Supervisor and the workers listen on new InetSocketAddress(port), with no setting to change
 * that, and whoever reaches Nimbus can run code. If this agent fails, the JVM does not start.
 */
public final class Loopback implements ClassFileTransformer {
    // Every connection that a server takes is returned by one of these methods.
    private static final Map<String, String> ACCEPTS =
            Map.of("java/net/ServerSocket", "accept", "sun/nio/ch/ServerSocketChannelImpl", "finishAccept");
    private static Path accounts;
    private final Set<String> guarded = new HashSet<>();

    public static void premain(String accountsFile, Instrumentation jvm) throws Exception {
        Set<Module> us = Set.of(Loopback.class.getModule());
        jvm.redefineModule(InetAddress.class.getModule(), us, Map.of("jdk.internal.org.objectweb.asm", us),
                Map.of("java.net", us), Set.of(), Map.of());
        Object addresses = field(InetAddress.class, "impl").get(null);
        field(addresses.getClass(), "anyLocalAddress").set(addresses, InetAddress.getLoopbackAddress());
        if (!new InetSocketAddress(0).getAddress().isLoopbackAddress()) {
            throw new IllegalStateException("This JVM cannot be kept to the loopback address. Use Java 17.");
        }
        if (System.getProperty("os.name").equals("Linux")) {
            accounts = Path.of(accountsFile);
            Class<?>[] servers = {ServerSocket.class, Class.forName("sun.nio.ch.ServerSocketChannelImpl")};
            Loopback agent = new Loopback();
            jvm.addTransformer(agent, true);
            jvm.retransformClasses(servers);
            if (!agent.guarded.equals(ACCEPTS.keySet())) {
                throw new IllegalStateException("This JVM cannot be closed to other accounts. Use Java 17.");
            }
        }
    }

    /** Passes what each of ACCEPTS returns to `admit`. */
    @Override
    public byte[] transform(ClassLoader loader, String name, Class<?> was, ProtectionDomain domain, byte[] code) {
        if (was == null || !ACCEPTS.containsKey(name)) {
            return null;
        }
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        new ClassReader(code).accept(new ClassVisitor(Opcodes.ASM8, writer) {
            @Override
            public MethodVisitor visitMethod(int access, String method, String type, String generic, String[] thrown) {
                MethodVisitor body = super.visitMethod(access, method, type, generic, thrown);
                return !method.equals(ACCEPTS.get(name)) ? body : new MethodVisitor(Opcodes.ASM8, body) {
                    @Override
                    public void visitInsn(int opcode) {
                        if (opcode == Opcodes.ARETURN) {
                            super.visitInsn(Opcodes.DUP);
                            visitMethodInsn(Opcodes.INVOKESTATIC, "Loopback", "admit", "(Ljava/lang/Object;)V", false);
                            guarded.add(name);
                        }
                        super.visitInsn(opcode);
                    }
                };
            }
        }, 0);
        return writer.toByteArray();
    }

    /** A server takes the exception for a connection that broke, logs it and goes on. */
    public static void admit(Object accepted) throws IOException {
        Socket socket = accepted instanceof SocketChannel channel ? channel.socket() : (Socket) accepted;
        try {
            String user = userAtOtherEnd(socket);
            if (!Files.readAllLines(accounts).contains(user)) {
                throw new IOException("Refused the user " + user + ". See `topicstorm cluster up --allow`.");
            }
        } catch (IOException refusal) {
            socket.close();
            throw refusal;
        }
    }

    /** As core/accounts.py finds it. */
    private static String userAtOtherEnd(Socket socket) throws IOException {
        for (String table : new String[] {"tcp", "tcp6"}) {
            Path path = Path.of("/proc/net", table);
            String mapped = table.equals("tcp") ? "" : "0".repeat(16) + listed(new byte[] {0, 0, -1, -1});
            String ends = String.format(": %1$s%2$s:%3$04X %1$s%4$s:%5$04X ", mapped,
                    listed(socket.getInetAddress().getAddress()), socket.getPort(),
                    listed(socket.getLocalAddress().getAddress()), socket.getLocalPort());
            String rows = Files.exists(path) ? Files.readString(path) : "";
            if (rows.contains(ends)) {
                String[] row = rows.substring(rows.indexOf(ends) + ends.length()).split("\\s+", 8);
                return row[6].equals("0") ? "who has hung up" : row[4];
            }
        }
        return "who has hung up";
    }

    private static String listed(byte[] address) {
        return String.format("%08X", ByteBuffer.wrap(address).order(ByteOrder.nativeOrder()).getInt());
    }

    private static Field field(Class<?> owner, String name) throws NoSuchFieldException {
        Field field = owner.getDeclaredField(name);
        field.setAccessible(true);
        return field;
    }
}
