// The schedule of a training run. After a pass that sets F = y, the paper's five states repeat:
//
//   1 Select    the pair is judged, while the optimiser is loaded into the shared region
//   2 Activate  the optimiser starts, and its isolation switch closes
//   3 Optimise
//   4 Swap      the kernel is loaded in its place, and then starts
//   5 Update    F is updated, and the next pair is selected on the way
//
// Without reconfiguration reloaded_i is always high, and the loads take no time.
module fitlet_controller (
  input  logic clk_i,
  input  logic rst_i,
  input  logic train_i,
  output logic busy_o,

  input  logic judged_i,
  input  logic stop_i,
  input  logic optimised_i,
  input  logic pass_done_i,

  output logic reloading_o,
  output logic kernel_next_o,  // which block is being loaded
  input  logic reloaded_i,

  output logic optimiser_start_o,
  output logic optimiser_connected_o,
  output logic kernel_start_o,
  output logic kernel_connected_o
);
  typedef enum logic [2:0] {Idle, Select, Activate, Optimise, Swap, Update, Initialise} state_e;

  state_e state_d, state_q;

  always_comb begin
    state_d = state_q;
    case (state_q)
      Idle:     if (train_i) state_d = Initialise;
      Select:   if (judged_i && stop_i) state_d = Idle;
                else if (judged_i && reloaded_i) state_d = Activate;
      Activate: state_d = Optimise;
      Optimise: if (optimised_i) state_d = Swap;
      Swap:     if (reloaded_i) state_d = Update;
      default:  if (pass_done_i) state_d = Select;
    endcase
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) state_q <= Idle;
    else state_q <= state_d;
  end

  assign busy_o                = state_q != Idle;
  assign reloading_o           = state_q == Select || state_q == Swap;
  assign kernel_next_o         = state_q == Swap;
  assign optimiser_start_o     = state_q == Activate;
  assign optimiser_connected_o = state_q == Optimise;
  assign kernel_start_o        = state_q == Swap && reloaded_i;
  assign kernel_connected_o    = state_q == Update;
endmodule
