// The time that the configuration port takes to load a block, by the paper's equation 18.
module fitlet_reload_timer #(
  parameter int BitstreamBytes = 109600,
  parameter int PortBytes      = 4,
  parameter int PortMHz        = 100,
  parameter int ClockMHz       = 50
) (
  input  logic clk_i,
  input  logic reloading_i,
  output logic reloaded_o
);
  localparam int BytesPerMicrosecond = PortBytes * PortMHz;
  localparam int Cycles = (BitstreamBytes * ClockMHz + BytesPerMicrosecond - 1) / BytesPerMicrosecond;
  localparam int Bits   = $clog2(Cycles + 1);

  logic [Bits-1:0] count_q;

  always_ff @(posedge clk_i) begin
    if (!reloading_i) count_q <= '0;
    else if (!reloaded_o) count_q <= count_q + 1'b1;
  end

  assign reloaded_o = count_q == Bits'(Cycles);
endmodule
